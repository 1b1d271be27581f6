//! Reading that stops at a limit, so that a huge file or an endless device cannot fill the memory.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

/// For configuration, variables and settings of any kind.
pub const MAX_FILE: usize = 64 << 20;

fn too_large(limit: usize) -> io::Error {
    io::Error::new(
        ErrorKind::FileTooLarge,
        format!("it is larger than the limit of {} MiB", limit >> 20),
    )
}

/// `expected` is the size, where that is known.
pub fn read_all(reader: impl Read, expected: u64, limit: usize) -> io::Result<Vec<u8>> {
    let size = usize::try_from(expected)
        .ok()
        .filter(|size| *size <= limit)
        .ok_or_else(|| too_large(limit))?;

    let mut bytes = Vec::with_capacity(size);
    let mut reader = reader.take(limit as u64);
    reader.read_to_end(&mut bytes)?;
    if reader.limit() == 0 && reader.into_inner().read(&mut [0])? > 0 {
        Err(too_large(limit))
    } else {
        Ok(bytes)
    }
}

pub fn read(path: impl AsRef<Path>, limit: usize) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    read_all(&file, file.metadata()?.len(), limit)
}

pub fn read_text(path: impl AsRef<Path>) -> io::Result<String> {
    text(read(path, MAX_FILE)?)
}

pub fn text(bytes: Vec<u8>) -> io::Result<String> {
    String::from_utf8(bytes).map_err(|_| io::Error::new(ErrorKind::InvalidData, "it is not UTF-8"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_itself_is_read_whether_or_not_the_size_is_known() {
        for (known, known_beyond) in [(0, 0), (4, 5)] {
            assert!(read_all(&b"1234"[..], known, 4).is_ok());
            assert!(read_all(&b"12345"[..], known_beyond, 4).is_err());
        }
    }
}
