//! A Cholesky factor that grows a row at a time, which lets pending points join a fitted model cheaply.

/// Rounding can push the pivot of a repeated point to zero or below.
const MIN_PIVOT: f64 = 1e-10;

/// The lower triangle `L` of a symmetric positive definite matrix `L Lᵀ`.
#[derive(Default)]
pub(super) struct Cholesky {
    rows: Vec<Vec<f64>>,
}

impl Cholesky {
    /// Extends the matrix by a row: its entries left of the diagonal, and the one on it.
    pub fn push(&mut self, left: Vec<f64>, diagonal: f64) {
        let mut row = self.solve(left);
        row.push((diagonal - dot(&row, &row)).max(MIN_PIVOT).sqrt());
        self.rows.push(row);
    }

    /// `L⁻¹ vector`.
    pub fn solve(&self, mut vector: Vec<f64>) -> Vec<f64> {
        for (index, row) in self.rows.iter().enumerate() {
            vector[index] = (vector[index] - dot(&row[..index], &vector[..index])) / row[index];
        }
        vector
    }

    /// The columns of `L⁻¹`, each from its diagonal entry down.
    pub fn inverse_columns(&self) -> Vec<Vec<f64>> {
        let column = |start: usize| {
            let mut column = Vec::with_capacity(self.rows.len() - start);
            for (index, row) in self.rows.iter().enumerate().skip(start) {
                let identity = if index == start { 1.0 } else { 0.0 };
                column.push((identity - dot(&row[start..index], &column)) / row[index]);
            }
            column
        };
        (0..self.rows.len()).map(column).collect()
    }
}

/// An indexed loop, as this is where the time goes and iterator chains are several times slower in debug builds.
pub(super) fn dot(left: &[f64], right: &[f64]) -> f64 {
    let len = left.len().min(right.len());
    let mut sum = 0.0;
    let mut index = 0;
    while index < len {
        sum += left[index] * right[index];
        index += 1;
    }
    sum
}
