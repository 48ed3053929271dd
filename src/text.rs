//! Text that users write, and text that they read.

use std::fs::File;
use std::io::Read;
use std::path::Path;

const LARGEST: u64 = 64 << 20;

/// `-` is standard input. A byte-order mark decides the encoding, which is otherwise UTF-8.
pub fn read(path: &Path) -> Result<String, String> {
    let mut text = String::new();
    let source: Box<dyn Read> = if path == Path::new("-") {
        Box::new(std::io::stdin())
    } else {
        Box::new(File::open(path).map_err(|error| error.to_string())?)
    };
    let mut limited = source.take(LARGEST + 1);
    let read = encoding_rs_io::DecodeReaderBytes::new(&mut limited).read_to_string(&mut text);
    if limited.limit() == 0 {
        return Err(format!("the file is over {} MiB", LARGEST >> 20));
    }
    read.map(|_| text).map_err(|error| error.to_string())
}

/// "1 error", "2 errors".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
