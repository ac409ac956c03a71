//! Turns the bytes of a user's file into text.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// The text without its byte order mark, and the encoding that the file was saved in.
pub fn decode(bytes: &[u8]) -> (Cow<'_, str>, &'static Encoding) {
    // chardetng never guesses UTF-16, which some tools save without a mark.
    let encoding = match bytes {
        [0xff, 0xfe, ..] | [1..=0xff, 0, ..] => UTF_16LE,
        [0xfe, 0xff, ..] | [0, 1..=0xff, ..] => UTF_16BE,
        _ if is_utf8(bytes) => UTF_8,
        _ => return decode_by_line(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)),
    };
    (encoding.decode_with_bom_removal(bytes).0, encoding)
}

/// Tools with different encodings append to one file, so only the lines that are not UTF-8 are left to the guess.
fn decode_by_line(bytes: &[u8]) -> (Cow<'_, str>, &'static Encoding) {
    let lines = || bytes.split_inclusive(|byte| b"\r\n".contains(byte));
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    // A lone sign misleads the detector, which takes "25µs" for Chinese. When told nothing, it says Windows-1252.
    let has_foreign_word = |line: &[u8]| line.split(u8::is_ascii).any(|run| run.len() >= 3);
    for line in lines().filter(|line| !is_utf8(line) && has_foreign_word(line)) {
        detector.feed(line, false);
    }
    let guess = detector.guess(None, Utf8Detection::Deny);
    let text = lines().map(|line| if is_utf8(line) { UTF_8 } else { guess }.decode_without_bom_handling(line).0);
    let has_utf8 = lines().any(|line| !line.is_ascii() && is_utf8(line));
    (text.collect::<String>().into(), if has_utf8 { UTF_8 } else { guess })
}

fn is_utf8(bytes: &[u8]) -> bool {
    str::from_utf8(bytes).is_ok()
}

#[cfg(test)]
mod tests {
    use encoding_rs::{GBK, SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};

    use super::*;

    #[test]
    fn older_encodings_are_recognised() {
        for (encoding, text) in [
            (WINDOWS_1251, "увеличить скорость обучения"),
            (GBK, "提高学习率并增加网络深度"),
            (SHIFT_JIS, "学習率を上げてみる"),
        ] {
            assert_eq!(decode(&encoding.encode(text).0), (text.into(), encoding));
        }
    }

    #[test]
    fn a_lone_western_character_is_read_as_one() {
        let misread = |text: &String| decode(&WINDOWS_1252.encode(text).0) != (text.into(), WINDOWS_1252);
        let samples = "café|naïve|größe|año|très|25µs|total_µs|4×|2×width|3 ± 1|a — b|1–2|it’s|“wide”|90°C|R²|x³|so…|£5|€5|\
                       ½ lr|a·b|a\u{a0}b|• x|første|ação|Ärger";
        let rows = samples.split('|').map(|sample| format!("abc1234\t0.5\tkeep\ttry {sample}\n").repeat(50));
        assert_eq!(rows.filter(misread).collect::<Vec<_>>(), [""; 0]);
    }

    #[test]
    fn lines_in_utf8_survive_beside_others() {
        let mixed = [&b"\xef\xbb\xbfcaf\xe9 net\n"[..], "lr 1 → 2\n".as_bytes()].concat();
        assert_eq!(decode(&mixed), ("café net\nlr 1 → 2\n".into(), UTF_8));
    }

    #[test]
    fn utf16_needs_no_mark() {
        for text in ["é = 1\n", "\u{feff}é = 1\n"] {
            let saved = |order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect::<Vec<_>>();
            assert_eq!(decode(&saved(u16::to_le_bytes)), ("é = 1\n".into(), UTF_16LE));
            assert_eq!(decode(&saved(u16::to_be_bytes)), ("é = 1\n".into(), UTF_16BE));
        }
    }
}
