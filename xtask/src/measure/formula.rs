//! A function's counter expressions, which give each region's count from its counters.

use llvm_profparser::coverage::{Counter, CounterType, ExprKind};

use super::decoder::Hits;
use super::mapping::Mapped;
use super::table::Table;
use crate::run::RegionId;

/// A function's counter expressions, ordered so that each comes after those that it uses.
pub struct Formula {
    expressions: Vec<(ExprKind, Counter, Counter)>,
    order: Vec<usize>,
    regions: Vec<(RegionId, Counter)>,
}

impl Formula {
    pub fn new(function: Mapped, table: &Table) -> Option<Self> {
        let regions: Vec<_> = function
            .spans
            .iter()
            .zip(function.counters)
            .filter_map(|((file, span), counter)| Some((table.id(file, *span)?, counter)))
            .collect();
        let expressions = function.expressions;
        let expression = |counter: Counter| {
            Some(counter.id as usize).filter(|&index| {
                matches!(counter.kind, CounterType::Expression(_)) && index < expressions.len()
            })
        };
        let (mut order, mut seen) = (Vec::new(), vec![false; expressions.len()]);
        let mut stack: Vec<_> = regions
            .iter()
            .filter_map(|(_, counter)| Some((expression(*counter)?, false)))
            .collect();
        while let Some((index, operands_done)) = stack.pop() {
            if operands_done {
                order.push(index);
            } else if !std::mem::replace(&mut seen[index], true) {
                stack.push((index, true));
                let (_, left, right) = expressions[index];
                stack.extend(
                    [left, right]
                        .into_iter()
                        .filter_map(expression)
                        .map(|operand| (operand, false)),
                );
            }
        }
        (!regions.is_empty()).then_some(Self { expressions, order, regions })
    }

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
        // A count goes below zero where a panic or an exit left a function halfway.
        hits.extend(
            self.regions
                .iter()
                .map(|&(id, counter)| (id, value(counter, values)))
                .filter(|&(_, count)| count > 0)
                .map(|(id, count)| (id, count.cast_unsigned())),
        );
    }
}
