//! A request's body that is not sent late.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use hyper::body::{Body, Bytes, Frame, SizeHint};

/// The connection writes on another thread than the caller's. After a freeze, that thread may wake
/// first and post a note which another replica has posted since. So it checks the time itself.
pub struct ExpiringBody {
    bytes: Bytes,
    began: Instant,
    within: Duration,
}

impl ExpiringBody {
    pub fn new(text: String, began: Instant, within: Duration) -> Self {
        Self {
            bytes: text.into(),
            began,
            within,
        }
    }
}

impl Body for ExpiringBody {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        Poll::Ready(if self.is_end_stream() {
            None
        } else if self.began.elapsed() >= self.within {
            Some(Err(io::ErrorKind::TimedOut.into()))
        } else {
            Some(Ok(Frame::data(std::mem::take(&mut self.bytes))))
        })
    }

    fn is_end_stream(&self) -> bool {
        self.bytes.is_empty()
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.bytes.len() as u64)
    }
}
