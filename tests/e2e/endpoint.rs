//! A scripted HTTP endpoint on loopback, standing in for a model.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

/// A status, headers and a body.
pub type Answer = (u16, Vec<(&'static str, String)>, Value);
/// In place of a status: close the connection without answering.
pub const HANG_UP: u16 = 0;

#[derive(Clone)]
pub struct Request {
    pub path: String,
    pub authorization: Option<String>,
    pub body: Value,
}

pub struct Endpoint {
    /// Ends in `/v1`.
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

/// A chat completion that used 100 tokens of input and 10 of output.
pub fn completion(text: &str) -> Answer {
    let choice = json!({ "message": { "role": "assistant", "content": text }, "finish_reason": "stop" });
    (200, vec![], json!({ "choices": [choice], "usage": { "prompt_tokens": 100, "completion_tokens": 10 } }))
}

/// The items of a question to a judge.
pub fn items(request: &Value) -> Vec<Value> {
    let prompt = request["messages"][0]["content"].as_str().unwrap();
    prompt.split("<items>").nth(1).unwrap().lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

impl Endpoint {
    /// Each request gets a thread, so a script may block.
    pub fn start(script: impl Fn(&str, &Value) -> Answer + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = Self { url: format!("http://{}/v1", listener.local_addr().unwrap()), requests: Arc::default() };
        let (script, requests) = (Arc::new(script), endpoint.requests.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (script, requests) = (script.clone(), requests.clone());
                std::thread::spawn(move || {
                    let request = read(&stream)?;
                    requests.lock().unwrap().push(request.clone());
                    write(&stream, script(&request.path, &request.body))
                });
            }
        });
        endpoint
    }

    /// Gives the answers in turn, and repeats the last.
    pub fn replaying(answers: Vec<Answer>) -> Self {
        let (last, answers) = (answers.last().unwrap().clone(), Mutex::new(answers.into_iter()));
        Self::start(move |_, _| answers.lock().unwrap().next().unwrap_or_else(|| last.clone()))
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

fn read(stream: &TcpStream) -> io::Result<Request> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |wanted: &str| {
        let mut headers = head.iter().filter_map(|line| line.split_once(": "));
        headers.find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value.to_owned())
    };
    let mut body = vec![0; header("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body)?;
    let path = head.first().and_then(|line| line.split(' ').nth(1)).ok_or(io::ErrorKind::UnexpectedEof)?.into();
    Ok(Request {
        path,
        authorization: header("authorization"),
        body: serde_json::from_slice(&body).unwrap_or_default(),
    })
}

fn write(mut stream: &TcpStream, (status, headers, body): Answer) -> io::Result<()> {
    if status == HANG_UP {
        return Ok(());
    }
    let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let body = body.to_string();
    let framing = format!("Content-Type: application/json\r\nContent-Length: {}\r\nConnection: close", body.len());
    stream.write_all(format!("HTTP/1.1 {status} Scripted\r\n{headers}{framing}\r\n\r\n{body}").as_bytes())
}
