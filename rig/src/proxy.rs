//! Stands between a client and a server on loopback, to make the server slow or have it talk nonsense.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use anyhow::Result;

/// Longer than any of ballonet's deadlines.
const DELAY: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Manner {
    #[default]
    Sound,
    Slow,
    /// Answers every request with this HTTP status and body.
    Answers(u16, &'static str),
    /// Answers with something that is not HTTP.
    Babbles,
}

pub struct Proxy {
    pub url: String,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    manner: Mutex<Manner>,
    changed: Condvar,
    clients: Mutex<Vec<TcpStream>>,
}

impl Proxy {
    pub fn to(port: u16) -> Result<Self> {
        let (listener, shared) = (TcpListener::bind("127.0.0.1:0")?, Arc::<Shared>::default());
        let proxy = Self { url: format!("http://{}", listener.local_addr()?), shared: shared.clone() };
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let shared = shared.clone();
                std::thread::spawn(move || shared.serve(&client, port));
            }
        });
        Ok(proxy)
    }

    /// For a proxy in front of `kubectl proxy`.
    pub fn write_kubeconfig(&self, path: &std::path::Path) -> Result<()> {
        let config = serde_json::json!({
            "current-context": "rig",
            "clusters": [{"name": "rig", "cluster": {"server": self.url}}],
            "contexts": [{"name": "rig", "context": {"cluster": "rig"}}],
        });
        Ok(std::fs::write(path, config.to_string())?)
    }

    /// Nonsense also ends the connections that are open.
    pub fn set(&self, manner: Manner) {
        *self.shared.manner.lock().unwrap() = manner;
        self.shared.changed.notify_all();
        if !matches!(manner, Manner::Sound | Manner::Slow) {
            self.shared.clients.lock().unwrap().drain(..).for_each(|client| _ = client.shutdown(Shutdown::Both));
        }
    }
}

impl Shared {
    fn serve(&self, mut client: &TcpStream, port: u16) -> io::Result<()> {
        let manner = self.manner.lock().unwrap();
        let nonsense = match *manner {
            Manner::Answers(status, body) => {
                format!("HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len())
            }
            Manner::Babbles => "\0\u{1}hello?\n".into(),
            Manner::Sound | Manner::Slow => {
                let server = TcpStream::connect(("127.0.0.1", port))?;
                self.clients.lock().unwrap().push(client.try_clone()?);
                drop(manner);
                return std::thread::scope(|scope| {
                    scope.spawn(|| self.pump(&server, client));
                    self.pump(client, &server)
                });
            }
        };
        drop(manner);
        _ = client.read(&mut [0; 1 << 16])?;
        client.write_all(nonsense.as_bytes())
    }

    fn pump(&self, mut from: &TcpStream, mut to: &TcpStream) -> io::Result<()> {
        let mut buffer = [0; 1 << 14];
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            let manner = self.manner.lock().unwrap();
            drop(self.changed.wait_timeout_while(manner, DELAY, |manner| *manner == Manner::Slow));
            if to.write_all(&buffer[..count]).is_err() {
                break;
            }
        }
        to.shutdown(Shutdown::Both)
    }
}
