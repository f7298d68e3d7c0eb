//! The multipart archives in which cloud-init takes several pieces of userdata at once.

/// The bodies of the parts, each still in its transfer encoding. Nothing if `text` is no archive.
pub(super) fn parts(text: &str) -> Option<Vec<String>> {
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
    Some(
        parts
            .filter_map(|part| part.split_once("\n\n"))
            .map(|(_, content)| content.to_owned())
            .filter(|content| !content.trim().is_empty())
            .collect(),
    )
}
