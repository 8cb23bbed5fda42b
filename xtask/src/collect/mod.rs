//! Getting a [`Run`](crate::model::run::Run): by measuring the tests, or from LCOV or `coverage.json`.

pub mod coverage_json;
pub mod exclusions;
pub mod import;
pub mod llvm;
pub mod loops;
pub mod measure;
pub mod reads;
pub mod region_table;
mod without_data;
