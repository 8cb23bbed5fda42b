//! Which tests are behind a line, and which code is behind only one test.

use crate::model::report::{LineAnswer, Stretch, TestAnswer};
use crate::model::run::{MeasuredFile, Run, Test};

pub fn line(run: &Run, file: &MeasuredFile, number: u32) -> LineAnswer {
    let line = run.lines(file).into_iter().find(|line| line.number == number);
    let tests = || {
        run.tests.iter().filter(|test| line.as_ref().is_some_and(|line| line.is_in(&test.regions)))
    };
    let labels: Vec<_> = tests().map(|test| test.label.clone()).collect();
    LineAnswer {
        inputs: run.inputs_of(&labels),
        file: file.path.clone(),
        line: number,
        count: line.as_ref().map(|line| line.count),
        tests: labels,
        golden: tests()
            .filter(|test| {
                test.golden && line.as_ref().is_some_and(|line| line.is_in(&test.output_regions()))
            })
            .map(|test| test.label.clone())
            .collect(),
    }
}

pub fn test(run: &Run, test: &Test) -> TestAnswer {
    TestAnswer {
        test: test.label.clone(),
        golden: test.golden,
        regions: test.regions.len(),
        alone: stretches(run, &(&test.regions & run.run_once())),
    }
}

/// A set of regions, as places in the source.
pub fn stretches(run: &Run, regions: &crate::model::run::Regions) -> Vec<Stretch> {
    let mut stretches: Vec<Stretch> = Vec::new();
    let mut previous = None;
    for id in regions {
        let (file, span) = (run.file_of(id), run.regions[id as usize].span);
        let function = file.function_at(span.start).map(|function| function.name.clone());
        match stretches.last_mut() {
            Some(last)
                if last.file == file.path
                    && last.function == function
                    && (previous == Some(id - 1) || span.start.line <= last.end_line) =>
            {
                last.end_line = last.end_line.max(span.end.line);
                last.regions += 1;
            }
            _ => stretches.push(Stretch {
                file: file.path.clone(),
                line: span.start.line,
                end_line: span.end.line,
                function,
                regions: 1,
            }),
        }
        previous = Some(id);
    }
    stretches
}
