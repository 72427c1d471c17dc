//! Comparing a number in the state with one that a person wrote.

use std::cmp::Ordering;

use ethnum::I256;

use super::{Value, decimal};

impl Value {
    /// How this number compares with `written`, counting a difference up to `within` as equal.
    ///
    /// `written` is first rounded as this number was: to the nearest 2⁻³² beside an exact number,
    /// and to the nearest float beside a float. Gives `None` unless all three are numbers.
    pub fn compare_number(&self, written: &Value, within: &Value) -> Option<Ordering> {
        match *self {
            Value::F32(float) => {
                compare_floats(float.into(), written.decode::<f32>().ok()?.into(), within)
            }
            Value::F64(float) => compare_floats(float, written.decode().ok()?, within),
            Value::Int(_) | Value::Decimal(_) => {
                let difference = self.steps()? - written.steps()?;
                let is_close = difference.abs() <= within.steps()?;
                Some(if is_close { Ordering::Equal } else { difference.cmp(&I256::ZERO) })
            }
            _ => None,
        }
    }

    fn steps(&self) -> Option<I256> {
        match self {
            Value::Int(number) => Some(I256::new(*number) << 32),
            Value::Decimal(text) | Value::Text(text) => decimal::parse(text, 32).ok(),
            _ => None,
        }
    }
}

fn compare_floats(actual: f64, written: f64, within: &Value) -> Option<Ordering> {
    let is_close = (actual - written).abs() <= within.decode::<f64>().ok()?;
    if is_close || (actual.is_nan() && written.is_nan()) {
        return Some(Ordering::Equal);
    }
    actual.partial_cmp(&written)
}
