//! The multipart archives in which cloud-init takes several pieces of userdata at once.

use crate::manifest::decode_base64;

/// The first line by which cloud-init would know a part of each type without its header.
const FIRST_LINES: [(&str, &str); 4] = [
    ("cloud-config", "#cloud-config"),
    ("x-include", "#include"),
    ("cloud-boothook", "#cloud-boothook"),
    ("x-shellscript", "#!"),
];

/// The parts, each made to say what it is. Nothing if `text` is no archive.
pub(super) fn parts(text: &str) -> Option<Vec<Vec<u8>>> {
    let text = text
        .get(..13)
        .filter(|start| ["content-type:", "mime-version:"].contains(&&*start.to_lowercase()))
        .map(|_| text.replace("\r\n", "\n"))?;
    let (headers, body) = text.split_once("\n\n")?;
    let after = &headers[headers.to_ascii_lowercase().find("boundary=")? + "boundary=".len()..];
    let boundary = match after.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next()?,
        None => after.split([';', '\n', ' ']).next()?,
    };
    let body = format!("\n{body}");
    let separator = format!("\n--{boundary}");
    let parts = body.split(&separator).skip(1).take_while(|part| !part.starts_with("--"));
    let parts = parts.filter_map(|part| part.split_once("\n\n")).filter(|(_, content)| !content.trim().is_empty());
    Some(parts.map(|(headers, content)| part(&headers.to_ascii_lowercase(), content)).collect())
}

fn part(headers: &str, content: &str) -> Vec<u8> {
    let content = headers
        .contains("base64")
        .then(|| decode_base64(content.as_bytes()))
        .flatten()
        .unwrap_or_else(|| content.into());
    let says_what_it_is =
        |line: &str| [line.as_bytes(), b"## template", &[0x1f, 0x8b]].iter().any(|start| content.starts_with(start));
    match FIRST_LINES.iter().find(|(kind, line)| headers.contains(&format!("text/{kind}")) && !says_what_it_is(line)) {
        Some((_, line)) => [line.as_bytes(), b"\n", &content].concat(),
        None => content,
    }
}
