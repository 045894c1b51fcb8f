//! Exact decimal numbers.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A number with nine decimal places, up to about nine billion in size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Decimal {
    /// The number, counted in billionths.
    pub billionths: i64,
}

impl Decimal {
    const PLACES: i32 = 9;
    /// Billionths in one.
    pub const ONE: i64 = 1_000_000_000;

    /// Reads `-5.01` or `2.5e3`. Gives `None` rather than round.
    pub fn parse(text: &str) -> Option<Self> {
        let (digits, exponent) = match text.split_once(['e', 'E']) {
            Some((digits, exponent)) => (digits, exponent.parse::<i16>().ok()?),
            None => (text, 0),
        };
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        if !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let units: i128 = format!("{whole}{fraction}").parse().ok()?;
        let shift = Self::PLACES + i32::from(exponent) - i32::try_from(fraction.len()).ok()?;
        let power = 10_i128.checked_pow(shift.unsigned_abs())?;
        match shift {
            0.. => Self::from_billionths(units.checked_mul(power)?),
            _ if units % power == 0 => Self::from_billionths(units / power),
            _ => None,
        }
    }

    /// The decimal of that many billionths, unless it is too large.
    #[inline]
    pub fn from_billionths(billionths: i128) -> Option<Self> {
        i64::try_from(billionths).ok().map(|billionths| Self { billionths })
    }

    /// The nearest decimal, unless `number` is too large or not finite.
    pub fn from_f64(number: f64) -> Option<Self> {
        Self::parse(&format!("{number:.9}"))
    }

    /// The nearest float.
    pub fn to_f64(self) -> f64 {
        self.billionths as f64 / Self::ONE as f64
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.billionths < 0 { "-" } else { "" };
        let (size, one) = (self.billionths.unsigned_abs(), Self::ONE.unsigned_abs());
        let fraction = format!("{:09}", size % one);
        write!(out, "{sign}{}.{:0<1}", size / one, fraction.trim_end_matches('0'))
    }
}

#[cfg(test)]
mod tests {
    use super::Decimal;

    #[test]
    fn decimals_are_read_and_written_exactly() {
        for (text, written) in
            [("9.99", "9.99"), ("-0.5", "-0.5"), ("10", "10.0"), ("2.5e3", "2500.0"), ("1e-9", "0.000000001")]
        {
            assert_eq!(Decimal::parse(text).unwrap().to_string(), written);
        }
    }

    #[test]
    fn what_does_not_fit_is_refused_rather_than_rounded() {
        for text in ["0.0000000001", "1e10", "nan", "inf", "", ".", ".-5", "1e999"] {
            assert_eq!(Decimal::parse(text), None, "{text}");
        }
    }
}
