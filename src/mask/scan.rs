//! Finds what looks like a secret in free text, in one pass over its words. The text may be a script, a
//! configuration file, a message, or any of these quoted in YAML.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem;

use super::Kind;
use super::names::{Hint, may_start_secret};
use super::objects::secret_values;

/// Programs that take a password after `-p`.
const TOOLS: [&[u8]; 6] = [b"sshpass", b"login", b"mysql", b"mariadb", b"useradd", b"usermod"];
/// How far before a program the `echo` that feeds it may stand.
const REACH: usize = 512;
const QUOTES: &[u8] = b"\"'\\";

/// The secrets in order. None overlaps another or splits a character.
pub(crate) fn find(text: &[u8]) -> Vec<(Range<usize>, Kind)> {
    let (scan, mut found) = (Scan(text), private_keys(text));
    found.extend(secret_values(text).into_iter().map(|range| (range, Kind::Setting)));
    let (mut at, mut awaits_password) = (0, false);
    while let Some(&byte) = text.get(at) {
        let word = at..scan.skip(at, is_name);
        let secret = match byte {
            _ if !word.is_empty() => scan.beside(word.clone(), &mut awaits_password),
            b'$' => scan.password_hash(at).map(|range| (range, Kind::PasswordHash)),
            b'\n' | b';' | b'|' => {
                awaits_password &= text[..at].ends_with(b"\\");
                None
            }
            _ => None,
        };
        at = word.end.max(at + 1);
        if let Some(secret) = secret.filter(|(range, _)| !range.is_empty()) {
            // A short value may be the name of the next setting. A long one is read once, to keep the time linear.
            at = if secret.0.len() > 64 { at.max(secret.0.end) } else { at };
            found.push(secret);
        }
    }
    merged(found)
}

/// In order, with those that overlap made one.
pub(crate) fn merged(mut found: Vec<(Range<usize>, Kind)>) -> Vec<(Range<usize>, Kind)> {
    found.sort_by_key(|(range, _)| range.start);
    found.dedup_by(|(next, _), (kept, _)| {
        let overlaps = next.start < kept.end;
        kept.end = if overlaps { kept.end.max(next.end) } else { kept.end };
        overlaps
    });
    found
}

/// Whether this is a bootstrap token, with which nodes join.
pub(crate) fn is_token(text: impl AsRef<[u8]>) -> bool {
    let is_right = |(index, byte): (usize, &u8)| {
        if index == 6 { *byte == b'.' } else { matches!(byte, b'a'..=b'z' | b'0'..=b'9') }
    };
    text.as_ref().len() == 23 && text.as_ref().iter().enumerate().all(is_right)
}

#[inline]
fn is_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

fn private_keys(text: &[u8]) -> Vec<(Range<usize>, Kind)> {
    const MARKER: &[u8] = b"PRIVATE KEY";
    let mut covered = 0;
    static MARKERS: LazyLock<memmem::Finder<'static>> = LazyLock::new(|| memmem::Finder::new(MARKER));
    let bodies = MARKERS.find_iter(text).filter_map(|start| {
        memmem::find(text.get(covered.max(start.saturating_sub(24))..start)?, b"BEGIN")?;
        let rest = &text[start + MARKER.len()..];
        let body = text.len() - rest.strip_prefix(b" BLOCK").unwrap_or(rest).strip_prefix(b"-----")?.len();
        covered = memmem::find(&text[body..], b"-----END").map_or(text.len(), |end| body + end);
        Some((body..covered, Kind::PrivateKey))
    });
    bodies.collect()
}

struct Scan<'t>(&'t [u8]);

impl Scan<'_> {
    /// The first place from `at` on whose byte fails `test`.
    fn skip(&self, at: usize, test: impl Fn(u8) -> bool) -> usize {
        at + self.0[at..].iter().take_while(|&&byte| test(byte)).count()
    }

    fn skip_any(&self, at: usize, bytes: &[u8]) -> usize {
        self.skip(at, |byte| bytes.contains(&byte))
    }

    /// The place after `word`, if it stands at `at`.
    fn past(&self, at: usize, word: &str) -> Option<usize> {
        self.0[at..].get(..word.len())?.eq_ignore_ascii_case(word.as_bytes()).then_some(at + word.len())
    }

    /// The secret that this word starts or announces.
    fn beside(&self, word: Range<usize>, awaits_password: &mut bool) -> Option<(Range<usize>, Kind)> {
        let name = &self.0[word.clone()];
        let credential = match (name, &self.0[word.end..]) {
            (_, [b'.', rest @ ..]) => {
                let token = word.end.checked_sub(6)?..word.end + 17;
                let is_bounded =
                    !name.iter().nth_back(6).into_iter().chain(rest.get(16)).any(u8::is_ascii_alphanumeric);
                return (is_bounded && is_token(self.0.get(token.clone())?)).then_some((token, Kind::JoinToken));
            }
            (_, [b':', b'/', b'/', ..]) => self.in_url(word.end + 3),
            (b"--user" | b"--proxy-user" | b"--creds" | b"--src-creds" | b"--dest-creds", _) => {
                self.after_user(word.end)
            }
            ([b'-', b'u' | b'U', ..] | [b'-', b'a'..=b'z' | b'A'..=b'Z', .., b'u'], [b':', ..]) => {
                self.after_user(word.start + 2)
            }
            ([b'-', b'u' | b'U'] | [b'-', b'a'..=b'z' | b'A'..=b'Z', .., b'u'], _) => self.after_user(word.end),
            ([b'-', b'p', ..], _) if std::mem::take(awaits_password) => {
                self.value(self.skip_any(word.start + 2, b" "), false)
            }
            (b"chpasswd", _) => self.input_of(word).and_then(|given| {
                let start = given.start + memchr::memchr(b':', &self.0[given.clone()])? + 1;
                may_start_secret(&self.0[start..]).then_some(start..given.end)
            }),
            (b"--stdin" | b"--password-stdin", _) => {
                self.input_of(word).filter(|given| may_start_secret(&self.0[given.start..]))
            }
            _ => {
                *awaits_password |= TOOLS.contains(&name);
                return self.after_name(word, Hint::of(name)?);
            }
        };
        credential.map(|range| (range, Kind::Credential))
    }

    /// `name: value`, `name=value`, `--name value`, or the `value` beside a `name` in a list.
    fn after_name(&self, word: Range<usize>, hint: Hint) -> Option<(Range<usize>, Kind)> {
        let (before, name) = (&self.0[..word.start], &self.0[word.clone()]);
        let listed = self.past(self.skip_any(word.end, b"\"'\\, \r\n"), "value");
        let separator = self.skip_any(listed.unwrap_or(word.end), b"\"'\\ ");
        if !matches!(self.0.get(separator), Some(b':' | b'=')) {
            let start = self.skip_any(word.end, b" \t\\\n");
            let is_argument = matches!(self.0.get(word.end), Some(b' ' | b'\t')) && self.0.get(start) != Some(&b'-');
            // The name of a Kubernetes Secret is none, nor is what follows a variable.
            let value =
                (is_argument && name != b"Secret" && !before.ends_with(b"$")).then(|| self.value(start, false))??;
            let text = &self.0[value.clone()];
            let is_no_prose =
                text.len() >= 8 && text.iter().any(u8::is_ascii_digit) && text.iter().any(u8::is_ascii_alphabetic);
            let takes_value = name.starts_with(b"-") || name == b"Bearer" || name == b"auth_pass";
            return (hint.admits(text) && (takes_value || is_no_prose)).then_some((value, Kind::Credential));
        }
        let rest_of_line = self.skip_any(separator + 1, b" \t|>+-");
        let start = match self.0.get(rest_of_line) {
            Some(b'\r' | b'\n') if self.0[separator] == b':' => self.skip_any(rest_of_line, b" \t\r\n-"),
            _ => self.skip_any(separator + 1, b" \t"),
        };
        let after_word = &self.0[self.skip(start, |byte| is_name(byte) || byte == b'.')..];
        let is_next_setting = matches!(after_word, [b':'] | [b':', b' ' | b'\r' | b'\n', ..]);
        let is_line = self.0.get(separator + 1) == Some(&b' ')
            && before.iter().rev().find(|byte| !b" \t".contains(byte)).is_none_or(|byte| b"\n`\"'".contains(byte));
        let mut value = (!is_next_setting).then(|| self.value(start, is_line))??;
        if let Some(rest) =
            ["Basic ", "Bearer ", "Token "].into_iter().find_map(|scheme| self.past(value.start, scheme))
        {
            value = self.value(rest, false)?;
        }
        hint.admits(&self.0[value.clone()]).then_some((value, Kind::Setting))
    }

    /// What is quoted at `at`, or else the word there. With `is_line` it may have spaces.
    fn value(&self, at: usize, is_line: bool) -> Option<Range<usize>> {
        let start = self.skip_any(at, QUOTES);
        let (opening, text) = (&self.0[at..start], &self.0[start..]);
        let ends_at = |&index: &usize| match (opening.last(), &text[index..]) {
            (_, [b'\r' | b'\n', ..] | [b'{', b'{', ..]) => true,
            (Some(quote), [byte, ..]) => byte == quote && (opening.len() > 1 || !text[..index].ends_with(b"\\")),
            (_, [b' ' | b'\t', rest @ ..]) => !is_line || rest.starts_with(b"#"),
            (_, [b'"' | b'\'' | b'`', rest @ ..]) => !is_line || !rest.first().is_some_and(u8::is_ascii_alphanumeric),
            // A password may have these too.
            (_, [b',' | b';' | b'&' | b'}' | b']' | b')', ..]) => {
                let next = self.skip(start + index + 1, is_name);
                next == start + index + 1 && self.0.get(next).is_none_or(|next| b" \t\r\n,;&}])\"'`".contains(next))
                    || self.0.get(next) == Some(&b'=')
            }
            _ => false,
        };
        may_start_secret(text).then(|| start..start + (0..text.len()).find(ends_at).unwrap_or(text.len()))
    }

    /// The password in `-u user:password`, which is not a user and a group.
    fn after_user(&self, at: usize) -> Option<Range<usize>> {
        let opening = self.skip_any(at, b" =\\\n");
        let start = self.skip_any(opening, QUOTES);
        let colon = start + self.0[start..].iter().take(128).position(|byte| b": \n".contains(byte))?;
        let rest = (self.0[colon] == b':').then(|| self.value(colon + 1, false))??;
        let quoted = (start > opening).then(|| self.value(opening, false)).flatten();
        let password = rest.start..rest.end.max(quoted.map_or(0, |whole| whole.end));
        let [user, text] = [start..colon, password.clone()].map(|range| &self.0[range]);
        (user != text && ![user, text].concat().iter().all(u8::is_ascii_digit)).then_some(password)
    }

    /// The password in `scheme://user:password@host`, or a token in the user's place.
    fn in_url(&self, start: usize) -> Option<Range<usize>> {
        let text = &self.0[start..];
        let is_end =
            |&index: &usize| matches!(text[index..], [b'/', b'/', ..] | [b' ' | b'\t' | b'\n' | b'"' | b'\'', ..]);
        let url = &text[..(0..text.len()).find(is_end).unwrap_or(text.len())];
        let first = memchr::memchr(b'@', url)?;
        let host = url[first..].split(|&byte| byte == b'/').next()?;
        let given = &url[..first + memchr::memrchr(b'@', host)?];
        let (user, password) = given.split_at(memchr::memchr(b':', given).map_or(0, |colon| colon + 1));
        let is_port = password
            .split(|&byte| byte == b'/')
            .next()
            .is_some_and(|port| port.len() < password.len() && port.iter().all(u8::is_ascii_digit));
        let is_path = if user.is_empty() { password } else { user }.iter().any(|byte| b"/[".contains(byte));
        let is_secret = !is_port && !is_path && !matches!(password, [b'$' | b'{' | b'<', ..]);
        (is_secret && (!user.is_empty() || password.len() >= 8)).then_some(start + user.len()..start + given.len())
    }

    /// What `echo … |`, `<<<` or a here-document gives to the command that `word` is in.
    fn input_of(&self, word: Range<usize>) -> Option<Range<usize>> {
        let unquoted = |range: Range<usize>| {
            let start = self.skip_any(range.start, b" \"'\\");
            Some(start..start + self.0.get(start..range.end)?.iter().rposition(|byte| !b" \"'\\\n".contains(byte))? + 1)
        };
        let after = &self.0[word.end..self.0.len().min(word.end + REACH)];
        let line = after.split(|&byte| byte == b'\n').next()?;
        if let Some(redirection) = memmem::find(line, b"<<").map(|index| word.end + index + 2) {
            if let Some(string) = self.past(redirection, "<") {
                return self.value(self.skip_any(string, b" "), false);
            }
            let start = word.end + line.len();
            let lines = self.0[start..].split_inclusive(|&byte| byte == b'\n').skip(1).take(64);
            return unquoted(
                start..start + lines.take_while(|line| line.contains(&b':')).map(<[u8]>::len).sum::<usize>(),
            );
        }
        let from = word.start.saturating_sub(REACH);
        let pipe = from + memchr::memrchr(b'|', &self.0[from..word.start])?;
        let echo = ["echo ", "printf "]
            .map(|program| memmem::rfind(&self.0[from..pipe], program.as_bytes()).map(|at| from + at + program.len()));
        let echo = echo.into_iter().max()??;
        let start = ["-n ", "-e "].into_iter().find_map(|flag| self.past(echo, flag)).unwrap_or(echo);
        let is_one_command = QUOTES.contains(&self.0[start]) || !self.0[start..pipe].contains(&b'\n');
        unquoted(start..pipe).filter(|_| is_one_command)
    }

    /// `$6$salt$hash` and its like, also with the backslashes that a shell needs.
    fn password_hash(&self, start: usize) -> Option<Range<usize>> {
        let id = start + 1..self.skip(start + 1, |byte| byte.is_ascii_alphanumeric());
        let is_known =
            matches!(&self.0[id.clone()], b"1" | b"2a" | b"2b" | b"2y" | b"5" | b"6" | b"7" | b"y" | b"gy" | b"apr1");
        self.past(self.skip_any(id.end, b"\\"), "$").filter(|_| is_known)?;
        let end = self.skip(start, |byte| byte.is_ascii_alphanumeric() || b"$./=\\".contains(&byte));
        // `$1$2` is two variables.
        (end - start >= 12).then_some(start..end)
    }
}
