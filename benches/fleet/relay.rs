//! Stands between one agent and the API server, and counts what the agent receives.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy};
use tokio::net::{TcpListener, TcpStream};

pub struct Relay {
    pub port: u16,
    received: Arc<AtomicU64>,
}

impl Relay {
    pub async fn start(server_port: u16) -> Result<Self> {
        let (listener, received) = (TcpListener::bind("127.0.0.1:0").await?, Arc::<AtomicU64>::default());
        let relay = Self { port: listener.local_addr()?.port(), received: received.clone() };
        tokio::spawn(async move {
            while let Ok((agent, _)) = listener.accept().await {
                tokio::spawn(pass(agent, server_port, received.clone()));
            }
        });
        Ok(relay)
    }

    pub fn received_bytes(&self) -> u64 {
        self.received.load(Ordering::Relaxed)
    }
}

async fn pass(mut agent: TcpStream, server_port: u16, received: Arc<AtomicU64>) -> std::io::Result<()> {
    let mut server = TcpStream::connect(("127.0.0.1", server_port)).await?;
    agent.set_nodelay(true).and(server.set_nodelay(true))?;
    let ((mut from_agent, mut to_agent), (mut from_server, mut to_server)) = (agent.split(), server.split());
    let down = async {
        let mut buffer = [0; 16 << 10];
        while let length @ 1.. = from_server.read(&mut buffer).await? {
            received.fetch_add(length as u64, Ordering::Relaxed);
            to_agent.write_all(&buffer[..length]).await?;
        }
        Ok(())
    };
    tokio::select! { result = down => result, result = copy(&mut from_agent, &mut to_server) => result.map(drop) }
}
