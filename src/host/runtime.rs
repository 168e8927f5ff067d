//! The process's one tokio runtime, and the only seam between blocking and asynchronous code.
//!
//! Blocking code enters with [`block_on`], and asynchronous code leaves with [`unblock`].

use std::io;
use std::sync::{Mutex, PoisonError};

use tokio::runtime::Builder;
pub use tokio::runtime::Handle;
use tokio::task::JoinError;

/// Runs `future` on the calling thread, which must not be running asynchronous code. It fails if no
/// runtime can start.
pub fn block_on<T>(future: impl Future<Output = T>) -> io::Result<T> {
    Ok(handle()?.block_on(future))
}

/// Runs `work` on a thread where it may block. It fails if the work panics.
pub async fn unblock<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, JoinError> {
    tokio::task::spawn_blocking(work).await
}

/// For a caller that blocks many times and wants to fail only once.
///
/// One thread drives all sockets, timers and spawned tasks. It starts at the first use, so most
/// commands have none.
pub fn handle() -> io::Result<Handle> {
    static HANDLE: Mutex<Option<Handle>> = Mutex::new(None);
    let mut kept = HANDLE.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(handle) = kept.as_ref() {
        return Ok(handle.clone());
    }
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    std::thread::Builder::new()
        .name("tokio".into())
        .spawn(move || runtime.block_on(std::future::pending::<()>()))?;
    Ok(kept.insert(handle).clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_outlives_the_call_and_the_thread_that_spawned_it() {
        let (sender, receiver) = tokio::sync::oneshot::channel();
        let spawn = move || block_on(async { [tokio::spawn(receiver)] }).unwrap();
        let [task] = std::thread::spawn(spawn).join().unwrap();
        sender.send(7).unwrap();
        assert_eq!(block_on(task).unwrap().unwrap(), Ok(7));
    }
}
