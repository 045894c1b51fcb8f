//! Durations as people write them.

use std::time::Duration;

use defeater_capture::Decimal;

const UNITS: [(&str, i128); 7] = [
    ("ns", 1),
    ("us", 1_000),
    ("µs", 1_000),
    ("ms", 1_000_000),
    ("s", 1_000_000_000),
    ("m", 60_000_000_000),
    ("h", 3_600_000_000_000),
];
pub const LONGEST: Duration = Duration::from_secs(100 * 365 * 24 * 3600);
pub const TOO_LONG: &str = "the longest duration is 100 years";

/// Reads a number and a unit, such as `1500ms`, `2.5s` or `1m`. The error says how to write it.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let text = text.trim();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let number = number.trim();
    let Some(amount) = Decimal::parse(number).filter(|amount| amount.billionths >= 0) else {
        return Err("write a number from 0 up and a unit, such as 1500ms, 2.5s or 1m".into());
    };
    let Some((_, unit_ns)) = UNITS.iter().find(|(name, _)| *name == unit) else {
        let likely = match unit.to_lowercase().trim_end_matches('s') {
            "" | "sec" | "second" => "s",
            "min" | "minute" => "m",
            "msec" | "milli" | "millisecond" => "ms",
            "h" | "hr" | "hour" => "h",
            _ => return Err("write one number and one of the units ns, us, ms, s, m and h, such as 90s".into()),
        };
        return Err(format!("did you mean `{number}{likely}`? The units are ns, us, ms, s, m and h"));
    };
    let nanoseconds = i128::from(amount.billionths) * unit_ns / i128::from(Decimal::ONE);
    let duration = u64::try_from(nanoseconds).map(Duration::from_nanos);
    duration.ok().filter(|duration| *duration <= LONGEST).ok_or_else(|| TOO_LONG.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_durations_are_equal_however_they_are_written() {
        for text in ["90s", "1.5m", "90000ms", " 90 s ", "0.025h"] {
            assert_eq!(parse_duration(text), Ok(Duration::from_secs(90)), "{text}");
        }
    }

    #[test]
    fn a_wrong_unit_gets_the_likely_one() {
        assert!(parse_duration("5 minutes").unwrap_err().contains("`5m`"));
        assert!(parse_duration("5").unwrap_err().contains("`5s`"));
        assert!(["1m30s", "2 months"].iter().all(|text| !parse_duration(text).unwrap_err().contains("did you mean")));
        assert!(parse_duration("-1s").is_err());
        assert!(parse_duration("9000000h").is_err());
    }
}
