//! Keeps many requests in flight on one socket. A broker works through them in order, and answers
//! in order.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::{mpsc, oneshot};

use super::dial::Stream;
use super::lock;
use crate::cluster::deadline::Deadline;

/// Kafka's own default limit on a request.
const MAX_ANSWER: u32 = 100 << 20;

pub enum Broken {
    BeforeSending,
    AfterSending(io::ErrorKind),
}

type Reply = oneshot::Sender<Result<Vec<u8>, Broken>>;

struct Outgoing {
    correlation_id: i32,
    frame: Vec<u8>,
    deadline: Option<Deadline>,
    reply: Reply,
}

struct Traffic {
    in_flight: VecDeque<(i32, Reply)>,
    /// When a byte last arrived, or a request found the line idle.
    since: Instant,
}

/// Dropping it closes the socket.
pub struct Pipe {
    outbox: mpsc::UnboundedSender<Outgoing>,
    traffic: Arc<Mutex<Traffic>>,
    task: tokio::task::AbortHandle,
}

impl Pipe {
    pub fn new(stream: Box<dyn Stream>) -> Self {
        let (outbox, queue) = mpsc::unbounded_channel();
        let traffic = Arc::new(Mutex::new(Traffic {
            in_flight: VecDeque::new(),
            since: Instant::now(),
        }));
        let task = tokio::spawn(run(stream, queue, Arc::clone(&traffic))).abort_handle();
        Self {
            outbox,
            traffic,
            task,
        }
    }

    /// The frame takes its place in the queue at once. It is left out if the future is dropped
    /// before its turn, or the deadline has passed by then.
    pub fn send(
        &self,
        correlation_id: i32,
        frame: Vec<u8>,
        deadline: Option<Deadline>,
    ) -> impl Future<Output = Result<Vec<u8>, Broken>> + use<> {
        let (reply, answer) = oneshot::channel();
        let queued = self
            .outbox
            .send(Outgoing {
                correlation_id,
                frame,
                deadline,
                reply,
            })
            .map_err(|_| Broken::BeforeSending);
        async move {
            queued?;
            answer
                .await
                .unwrap_or(Err(Broken::AfterSending(io::ErrorKind::ConnectionAborted)))
        }
    }

    pub fn is_open(&self) -> bool {
        !self.outbox.is_closed()
    }

    /// For how long the broker has owed an answer and sent nothing.
    pub fn silence(&self) -> Duration {
        let traffic = lock(&self.traffic);
        if traffic.in_flight.is_empty() {
            Duration::ZERO
        } else {
            traffic.since.elapsed()
        }
    }

    pub fn idle(&self) -> Duration {
        lock(&self.traffic).since.elapsed()
    }
}

impl Drop for Pipe {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn run(
    stream: Box<dyn Stream>,
    mut queue: mpsc::UnboundedReceiver<Outgoing>,
    traffic: Arc<Mutex<Traffic>>,
) {
    let (reader, writer) = tokio::io::split(stream);
    let ended = tokio::select! {
        // A socket that the broker has closed must be noticed before anything more is written to it.
        biased;
        ended = read(BufReader::new(reader), &traffic) => ended,
        ended = write(writer, &mut queue, &traffic) => ended,
    };
    let error = ended
        .err()
        .map_or(io::ErrorKind::ConnectionAborted, |error| error.kind());
    queue.close();
    for (_, reply) in std::mem::take(&mut lock(&traffic).in_flight) {
        let _ = reply.send(Err(Broken::AfterSending(error)));
    }
    while let Some(unsent) = queue.recv().await {
        let _ = unsent.reply.send(Err(Broken::BeforeSending));
    }
}

async fn write(
    mut writer: impl AsyncWrite + Unpin,
    queue: &mut mpsc::UnboundedReceiver<Outgoing>,
    traffic: &Mutex<Traffic>,
) -> io::Result<()> {
    while let Some(Outgoing {
        correlation_id,
        frame,
        deadline,
        reply,
    }) = queue.recv().await
    {
        // After a freeze, this task may wake before the caller that would give up.
        if reply.is_closed() || deadline.is_some_and(Deadline::passed) {
            let _ = reply.send(Err(Broken::BeforeSending));
            continue;
        }
        {
            let mut traffic = lock(traffic);
            if traffic.in_flight.is_empty() {
                traffic.since = Instant::now();
            }
            traffic.in_flight.push_back((correlation_id, reply));
        }
        writer.write_all(&frame).await?;
    }
    Ok(())
}

async fn read(mut reader: impl AsyncRead + Unpin, traffic: &Mutex<Traffic>) -> io::Result<()> {
    loop {
        let length = reader.read_u32().await?;
        if length > MAX_ANSWER {
            return Err(io::ErrorKind::InvalidData.into());
        }
        // The buffer grows with what arrives, not with what the length claims.
        let (mut answer, mut rest) = (Vec::new(), (&mut reader).take(length.into()));
        while rest.limit() > 0 {
            answer.reserve((rest.limit() as usize).min(1 << 16));
            if rest.read_buf(&mut answer).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            lock(traffic).since = Instant::now();
        }
        let oldest = lock(traffic)
            .in_flight
            .pop_front_if(|(id, _)| answer.starts_with(&id.to_be_bytes()));
        let _ = oldest.ok_or(io::ErrorKind::InvalidData)?.1.send(Ok(answer));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::runtime::block_on;

    #[test]
    fn a_frame_whose_deadline_passes_in_the_queue_is_not_written() {
        let exchange = async {
            let (ours, mut broker) = tokio::io::duplex(64);
            let pipe = Pipe::new(Box::new(ours));
            let late = pipe.send(1, vec![1], Some(Deadline::after(Duration::ZERO)));
            let _in_time = pipe.send(2, vec![2], Some(Deadline::after(Duration::MAX)));
            assert_eq!(broker.read_u8().await.unwrap(), 2);
            assert!(matches!(late.await, Err(Broken::BeforeSending)));
        };
        block_on(exchange).unwrap();
    }
}
