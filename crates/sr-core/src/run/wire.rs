//! Messages between processes of one version. They are no storage format.

use serde::Serialize;
use serde::de::DeserializeOwned;
use sr_model::Result;
use sr_model::internal::{data_error, quoted};

fn heading(kind: &str) -> String {
    format!("sr {} {kind}\n", env!("CARGO_PKG_VERSION"))
}

/// `body`, after a line that names its `kind` and this version, and before a checksum.
pub fn seal(kind: &str, body: &[u8]) -> Vec<u8> {
    [heading(kind).as_bytes(), body, &crc32fast::hash(body).to_le_bytes()].concat()
}

/// The body of what [`seal`] made.
pub fn unseal<'a>(kind: &str, bytes: &'a [u8]) -> Result<&'a [u8]> {
    let expected = heading(kind);
    let Some(rest) = bytes.strip_prefix(expected.as_bytes()) else {
        let line = bytes.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let (actual, expected) = (quoted(&String::from_utf8_lossy(line)), quoted(expected.trim()));
        return Err(data_error(format!("expected bytes that begin with {expected}, not {actual}")));
    };
    match rest.split_last_chunk() {
        Some((body, &sum)) if crc32fast::hash(body).to_le_bytes() == sum => Ok(body),
        _ => Err(data_error(format!("the bytes of the {kind} are damaged or cut short"))),
    }
}

pub(crate) fn encode(kind: &str, value: &impl Serialize) -> Vec<u8> {
    seal(kind, &postcard::to_allocvec(value).expect("every sequence here has a known length"))
}

pub(crate) fn decode<T: DeserializeOwned>(kind: &str, bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(unseal(kind, bytes)?)
        .map_err(|cause| data_error(format!("the bytes of the {kind} cannot be read: {cause}")))
}

/// Sends a public enum by its name, so that serde is no part of its API.
pub(crate) mod by_name {
    use std::fmt::Display;
    use std::str::FromStr;

    use serde::{Deserialize, Deserializer, Serializer, de};

    pub(crate) fn serialize<S: Serializer>(value: &impl Display, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(value)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(
        from: D,
    ) -> Result<T, D::Error> {
        String::deserialize(from)?.parse().map_err(de::Error::custom)
    }
}
