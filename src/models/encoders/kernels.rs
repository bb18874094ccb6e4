//! The arithmetic of a transformer. The loops have no branches, so the compiler vectorises them,
//! once for each instruction set; `pulp` picks the best at run time.

use ndarray::linalg::general_mat_mul;
use ndarray::{ArrayView2, ArrayViewMut2, Ix2, ShapeBuilder, StrideShape};

const LANES: usize = 16;

fn shape(height: usize, count: usize, stride: usize) -> StrideShape<Ix2> {
    // Strides would reach past the end of an empty slice.
    (height, count).strides(if height * count == 0 { (0, 0) } else { (1, stride) })
}

/// A matrix of `count` columns, each `height` long and `stride` after the one before.
pub fn columns(values: &[f32], height: usize, count: usize, stride: usize) -> ArrayView2<'_, f32> {
    ArrayView2::from_shape(shape(height, count, stride), values).expect("a checked shape")
}

fn columns_mut(
    values: &mut [f32],
    (height, count): (usize, usize),
    stride: usize,
) -> ArrayViewMut2<'_, f32> {
    ArrayViewMut2::from_shape(shape(height, count, stride), values).expect("a checked shape")
}

/// Writes, or adds, `left · right` to the columns of `out`, which lie `stride` apart.
pub fn multiply(
    out: &mut [f32],
    stride: usize,
    left: ArrayView2<'_, f32>,
    right: ArrayView2<'_, f32>,
    add: bool,
) {
    let mut out = columns_mut(out, (left.nrows(), right.ncols()), stride);
    general_mat_mul(1.0, &left, &right, add.into(), &mut out);
}

/// Writes the rows of `matrix` as the columns of `out`, which lie `stride` apart.
pub fn transpose(out: &mut [f32], stride: usize, matrix: ArrayView2<'_, f32>) {
    columns_mut(out, matrix.t().dim(), stride).assign(&matrix.t());
}

enum Kernel<'a> {
    Gelu(&'a mut [f32]),
    Softmax { rows: &'a mut [f32], width: usize },
    LayerNorm { rows: &'a mut [f32], scale: &'a [f32], shift: &'a [f32] },
}

impl pulp::WithSimd for Kernel<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) {
        match self {
            Self::Gelu(values) => {
                for value in values {
                    *value *= normal_cdf(*value);
                }
            }
            Self::Softmax { rows, width } => {
                for row in rows.chunks_exact_mut(width) {
                    let top = reduce(
                        row,
                        f32::MIN,
                        |top, value| if value > top { value } else { top },
                        f32::max,
                    );
                    for value in row.iter_mut() {
                        *value = exp_of_negative(*value - top);
                    }
                    let share = 1.0 / reduce(row, 0.0, |sum, value| sum + value, |a, b| a + b);
                    for value in row {
                        *value *= share;
                    }
                }
            }
            Self::LayerNorm { rows, scale, shift } => {
                for row in rows.chunks_exact_mut(scale.len()) {
                    let mean =
                        reduce(row, 0.0, |sum, value| sum + value, |a, b| a + b) / row.len() as f32;
                    let squares = reduce(
                        row,
                        0.0,
                        |sum, value| sum + (value - mean) * (value - mean),
                        |a, b| a + b,
                    );
                    let spread = 1.0 / (squares / row.len() as f32 + 1e-12).sqrt();
                    for ((value, scale), shift) in row.iter_mut().zip(scale).zip(shift) {
                        *value = (*value - mean) * spread * scale + shift;
                    }
                }
            }
        }
    }
}

pub fn gelu(values: &mut [f32]) {
    pulp::Arch::new().dispatch(Kernel::Gelu(values));
}

/// The length to which rows are padded for [`softmax`], with `f32::MIN`.
pub fn padded(length: usize) -> usize {
    length.next_multiple_of(LANES)
}

pub fn softmax(rows: &mut [f32], width: usize) {
    pulp::Arch::new().dispatch(Kernel::Softmax { rows, width });
}

pub fn layer_norm(rows: &mut [f32], scale: &[f32], shift: &[f32]) {
    pulp::Arch::new().dispatch(Kernel::LayerNorm { rows, scale, shift });
}

/// Folds a row whose length is a multiple of [`LANES`], lane by lane.
#[inline(always)]
fn reduce(
    row: &[f32],
    start: f32,
    fold: impl Fn(f32, f32) -> f32,
    merge: impl Fn(f32, f32) -> f32,
) -> f32 {
    let mut lanes = [start; LANES];
    for block in row.as_chunks::<LANES>().0 {
        for lane in 0..LANES {
            lanes[lane] = fold(lanes[lane], block[lane]);
        }
    }
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] = merge(lanes[lane], lanes[lane + half]);
        }
    }
    lanes[0]
}

/// e^x for x ≤ 0, as 2^n · e^r with |r| ≤ ln(2)/2 and a Taylor series for e^r.
#[inline(always)]
fn exp_of_negative(x: f32) -> f32 {
    // Adding 1.5 · 2^23 rounds to a whole number and leaves it in the low bits.
    const ROUND: f32 = 12_582_912.0;
    // Lower, and the products that follow would be subnormal numbers, which are slow.
    const FLOOR: f32 = -40.0;
    let x = if x < FLOOR { FLOOR } else { x };
    let shifted = x * std::f32::consts::LOG2_E + ROUND;
    let r = x - (shifted - ROUND) * std::f32::consts::LN_2;
    let series = 1.0
        + r * (1.0
            + r * (0.5
                + r * (1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0))))));
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

/// Abramowitz and Stegun's formula 7.1.26 for erf, good to 1.5e-7.
#[inline(always)]
fn normal_cdf(x: f32) -> f32 {
    let z = x.abs() * std::f32::consts::FRAC_1_SQRT_2;
    let t = 1.0 / (1.0 + 0.327_591_1 * z);
    let series = t
        * (0.254_829_6
            + t * (-0.284_496_74 + t * (1.421_413_7 + t * (-1.453_152 + t * 1.061_405_4))));
    let tail = 0.5 * series * exp_of_negative(-z * z);
    if x < 0.0 { tail } else { 1.0 - tail }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_product_is_added_to_strided_columns_and_may_be_empty() {
        let (left, mut out) = (columns(&[1.0, 2.0, 3.0, 4.0], 2, 2, 2), [1.0; 5]);
        multiply(&mut out, 3, left, columns(&[1.0, 0.0, 1.0, 1.0], 2, 2, 2), true);
        assert_eq!(out, [2.0, 3.0, 1.0, 5.0, 7.0]);
        multiply(&mut [], 2, left, columns(&[], 2, 0, 2), false);
    }

    #[test]
    fn exp_matches_the_standard_library() {
        for x in (0..400).map(|step| step as f32 * -0.1) {
            assert!((exp_of_negative(x) / x.exp() - 1.0).abs() < 5e-6, "{x}");
        }
    }

    #[test]
    fn the_normal_distribution_matches_its_table() {
        for (x, expected) in [(0.0, 0.5), (1.0, 0.841_344_7), (-2.0, 0.022_750_1), (30.0, 1.0)] {
            assert!((normal_cdf(x) - expected).abs() < 1e-6, "{x}");
        }
    }
}
