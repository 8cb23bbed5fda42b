//! A function's counter expressions, which give each region's count from its counters.

use llvm_profparser::coverage::{Counter, CounterType, ExprKind};

use super::mapping::MappedFunction;
use crate::model::run::{Hits, RegionId};
use crate::model::span::Span;

pub struct Formula {
    expressions: Vec<(ExprKind, Counter, Counter)>,
    /// Indices into `expressions`, such that each comes after those that it uses.
    order: Vec<usize>,
    regions: Vec<(RegionId, Counter)>,
}

impl Formula {
    /// `None` if none of the function's regions has an id.
    pub fn new(
        function: MappedFunction,
        id_of: impl Fn(&str, Span) -> Option<RegionId>,
    ) -> Option<Self> {
        let mut regions = Vec::new();
        for ((file, span), counter) in function.spans.iter().zip(function.counters) {
            regions.extend(id_of(file, *span).map(|id| (id, counter)));
        }
        if regions.is_empty() {
            return None;
        }
        let order =
            evaluation_order(&function.expressions, regions.iter().map(|(_, counter)| *counter));
        Some(Self { expressions: function.expressions, order, regions })
    }

    /// Adds the regions that ran to `hits`. `values` is only room to work in.
    pub fn evaluate(&self, counter: impl Fn(usize) -> i64, values: &mut Vec<i64>, hits: &mut Hits) {
        values.resize(self.expressions.len(), 0);
        let value = |operand: Counter, values: &[i64]| match operand.kind {
            CounterType::Zero => 0,
            CounterType::ProfileInstrumentation => counter(operand.id as usize),
            CounterType::Expression(_) => values.get(operand.id as usize).copied().unwrap_or(0),
        };
        for &index in &self.order {
            let (kind, left, right) = self.expressions[index];
            let (left, right) = (value(left, values), value(right, values));
            values[index] = if kind == ExprKind::Add {
                left.wrapping_add(right)
            } else {
                left.wrapping_sub(right)
            };
        }
        for &(id, counter) in &self.regions {
            // A count goes below zero where a panic or an exit left a function halfway.
            let count = value(counter, values);
            if count > 0 {
                hits.push((id, count.cast_unsigned()));
            }
        }
    }
}

/// The expressions that `wanted` need, each after its operands. It does not recurse, since a long
/// `match` makes a chain of thousands.
fn evaluation_order(
    expressions: &[(ExprKind, Counter, Counter)],
    wanted: impl Iterator<Item = Counter>,
) -> Vec<usize> {
    enum Step {
        Visit(Counter),
        Finish(usize),
    }
    let (mut order, mut seen) = (Vec::new(), vec![false; expressions.len()]);
    let mut stack: Vec<_> = wanted.map(Step::Visit).collect();
    while let Some(step) = stack.pop() {
        match step {
            Step::Finish(index) => order.push(index),
            Step::Visit(Counter { kind: CounterType::Expression(_), id })
                if seen.get(id as usize) == Some(&false) =>
            {
                let (_, left, right) = expressions[id as usize];
                seen[id as usize] = true;
                stack.extend([Step::Finish(id as usize), Step::Visit(left), Step::Visit(right)]);
            }
            Step::Visit(_) => {}
        }
    }
    order
}
