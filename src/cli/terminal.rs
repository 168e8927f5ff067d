//! The person at this terminal: questions and a line of progress, on standard error.

use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::termios::{QueueSelector, tcflush};
use unicode_width::UnicodeWidthChar;

use super::output::{say, say_markdown, width};
use crate::host::interrupt::{Interrupt, Interrupted, POLL};
use crate::host::person::{Person, Question};
use crate::model::words::printable;

const CLEAR_LINE: &str = "\r\x1b[K";
/// A log gets no progress from a quick run, and a line now and then from a slow one.
const LOGGED_EVERY: Duration = Duration::from_secs(5);

static PROGRESS_SHOWN: AtomicBool = AtomicBool::new(false);
static LAST_LOGGED: Mutex<Option<Instant>> = Mutex::new(None);

pub struct Terminal;

pub fn clear_progress() {
    if PROGRESS_SHOWN.swap(false, Ordering::SeqCst) {
        let _ = write!(std::io::stderr(), "{CLEAR_LINE}");
    }
}

impl Person for Terminal {
    fn ask(
        &self,
        question: &Question,
        within: Duration,
        interrupt: &Interrupt,
    ) -> Result<Option<String>, Interrupted> {
        if !std::io::stdin().is_terminal() || !std::io::stderr().is_terminal() {
            return Ok(None);
        }
        // What was typed before the question was shown is no answer to it.
        let _ = tcflush(std::io::stdin(), QueueSelector::IFlush);
        say_markdown(question.markdown);
        let _ = write!(std::io::stderr(), "\n{}: ", printable(question.prompt));
        let answer = read_line(within, interrupt);
        say("");
        answer
    }

    fn progress(&self, sentence: &str) {
        let sentence = printable(sentence);
        if !std::io::stderr().is_terminal()
            || std::env::var_os("TERM").is_some_and(|term| term == "dumb")
        {
            let mut last = LAST_LOGGED.lock().unwrap_or_else(PoisonError::into_inner);
            if last.get_or_insert_with(Instant::now).elapsed() >= LOGGED_EVERY {
                *last = Some(Instant::now());
                say(&sentence);
            }
            return;
        }
        let mut room = width(std::io::stderr()).saturating_sub(1);
        let fits = |c: &char| {
            room.checked_sub(c.width().unwrap_or(0))
                .map(|left| room = left)
                .is_some()
        };
        let line: String = sentence
            .chars()
            .filter(|&c| c != '`')
            .take_while(fits)
            .collect();
        PROGRESS_SHOWN.store(true, Ordering::SeqCst);
        let _ = write!(std::io::stderr(), "{CLEAR_LINE}{line}");
    }

    fn tell(&self, markdown: &str) {
        say_markdown(markdown);
    }
}

/// Ctrl-D gives an empty line. A terminal that has gone gives no answer.
fn read_line(within: Duration, interrupt: &Interrupt) -> Result<Option<String>, Interrupted> {
    let (stdin, began) = (std::io::stdin(), Instant::now());
    let tick = Timespec {
        tv_sec: 0,
        tv_nsec: POLL.subsec_nanos().into(),
    };
    let mut typed = Vec::new();
    while began.elapsed() < within {
        interrupt.check()?;
        let mut watched = [PollFd::new(&stdin, PollFlags::IN)];
        match poll(&mut watched, Some(&tick)) {
            Ok(0) | Err(Errno::INTR) => continue,
            Ok(_)
                if !watched[0]
                    .revents()
                    .intersects(PollFlags::HUP | PollFlags::ERR | PollFlags::NVAL) => {}
            _ => break,
        }
        let mut buffer = [0; 1024];
        let Ok(count) = rustix::io::read(&stdin, &mut buffer) else {
            break;
        };
        typed.extend(&buffer[..count]);
        if count == 0 || typed.contains(&b'\n') {
            return Ok(Some(
                String::from_utf8_lossy(&typed)
                    .lines()
                    .next()
                    .unwrap_or_default()
                    .to_owned(),
            ));
        }
    }
    interrupt.check().map(|()| None)
}
