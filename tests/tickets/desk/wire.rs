//! Just enough HTTP to be able to break it.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Instant;

use reqwest::Url;
use serde_json::Value;

#[derive(Clone)]
pub struct Call {
    pub method: String,
    pub url: Url,
    pub body: String,
    pub at: Instant,
    headers: HashMap<String, String>,
}

#[derive(Clone)]
pub struct Answer {
    status: u16,
    headers: String,
    body: String,
}

impl Call {
    pub(super) fn read(stream: &TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(stream);
        let head: Vec<String> = reader
            .by_ref()
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .collect();
        let fields = head.iter().skip(1).filter_map(|line| line.split_once(": "));
        let headers: HashMap<_, _> = fields
            .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
            .collect();
        let mut body = vec![
            0;
            headers
                .get("content-length")
                .map_or(Ok(0), |length| length.parse())
                .ok()?
        ];
        reader.read_exact(&mut body).ok()?;
        let mut words = head.first()?.split(' ');
        let method = words.next()?.to_owned();
        let url = Url::parse(&format!("http://{}{}", headers.get("host")?, words.next()?)).ok()?;
        Some(Self {
            method,
            url,
            body: String::from_utf8(body).ok()?,
            at: Instant::now(),
            headers,
        })
    }

    /// Empty when it is absent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn query(&self, name: &str) -> Option<String> {
        self.url
            .query_pairs()
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.into_owned())
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }
}

impl Answer {
    pub fn new(status: u16, body: impl ToString) -> Self {
        Self {
            status,
            headers: String::new(),
            body: body.to_string(),
        }
    }

    pub fn with(mut self, name: &str, value: impl std::fmt::Display) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    pub(super) fn write(&self, stream: &mut TcpStream) -> Option<()> {
        let Self {
            status,
            headers,
            body,
        } = self;
        let head = format!(
            "HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {}\r\n",
            body.len()
        );
        stream
            .write_all(format!("{head}{headers}\r\n{body}").as_bytes())
            .ok()
    }
}
