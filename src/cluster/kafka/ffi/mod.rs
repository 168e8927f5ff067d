//! The only `unsafe` in lagbook: plain Rust values in, plain Rust values out, and no policy.
//!
//! Three rules make it sound. librdkafka copies what it is given, so arguments need only outlive the call. What it
//! returns is copied out while the owning event or message is alive. Its functions may be called from any thread.

#![allow(unsafe_code)]

mod answers;
mod records;
mod requests;

use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr::{null, null_mut};
use std::time::Duration;

use rdkafka::bindings as sys;
pub use rdkafka::types::RDKafkaErrorCode as Code;

pub use answers::{Answer, OfTopic, Refusal, Rights, Row};
pub use records::Fetcher;
pub use requests::Request;

// The bindings give these an enum type, which a number from a newer broker would not fit.
unsafe extern "C" {
    fn rd_kafka_event_error(event: *mut sys::rd_kafka_event_t) -> c_int;
    fn rd_kafka_error_code(error: *const sys::rd_kafka_error_t) -> c_int;
    fn rd_kafka_ConfigResource_error(resource: *const sys::rd_kafka_ConfigResource_t) -> c_int;
    fn rd_kafka_ConfigEntry_source(entry: *const sys::rd_kafka_ConfigEntry_t) -> c_int;
    fn rd_kafka_list_groups(
        client: *mut sys::rd_kafka_t,
        group: *const c_char,
        list: *mut *const sys::rd_kafka_group_list,
        timeout_ms: c_int,
    ) -> c_int;
}

#[derive(Clone, Copy)]
pub enum Role {
    Consumer,
    Producer,
}

pub enum Event {
    /// The outcome of a request or of a produced record, by the number that it was sent with.
    Answers(Vec<(usize, Result<Answer, Refusal>)>),
    /// A connection failed; `text` starts with the broker's address.
    ConnectionFailed {
        text: String,
        at_login: bool,
    },
    TokenWanted,
}

pub enum SetupError {
    /// librdkafka's own words are left out, since they quote the value.
    Setting(String),
    Client(String),
}

/// One librdkafka instance. Dropping it waits for its threads.
pub struct Native {
    client: *mut sys::rd_kafka_t,
    events: *mut sys::rd_kafka_queue_t,
}

// SAFETY: instances and queues lock themselves.
unsafe impl Send for Native {}
unsafe impl Sync for Native {}

impl Native {
    pub fn new<'a>(role: Role, settings: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self, SetupError> {
        // This keeps OpenSSL from tearing itself down at exit under librdkafka's threads.
        openssl::init();
        let mut message = [0 as c_char; 512];
        let (buffer, size) = (message.as_mut_ptr(), message.len());
        let kind = match role {
            Role::Consumer => sys::rd_kafka_type_t::RD_KAFKA_CONSUMER,
            Role::Producer => sys::rd_kafka_type_t::RD_KAFKA_PRODUCER,
        };
        // SAFETY: `conf` is ours until `rd_kafka_new` succeeds, and the instance's from then on.
        unsafe {
            let conf = Owned(sys::rd_kafka_conf_new(), sys::rd_kafka_conf_destroy);
            for (key, value) in settings.into_iter().chain([("log.queue", "true")]) {
                let outcome = sys::rd_kafka_conf_set(conf.0, c(key).as_ptr(), c(value).as_ptr(), buffer, size);
                if outcome != sys::rd_kafka_conf_res_t::RD_KAFKA_CONF_OK || value.contains('\0') {
                    return Err(SetupError::Setting(key.to_owned()));
                }
            }
            sys::rd_kafka_conf_set_log_cb(conf.0, None);
            let wanted = sys::RD_KAFKA_EVENT_DR | sys::RD_KAFKA_EVENT_LOG | sys::RD_KAFKA_EVENT_ERROR;
            sys::rd_kafka_conf_set_events(conf.0, wanted | sys::RD_KAFKA_EVENT_OAUTHBEARER_TOKEN_REFRESH);
            let client = sys::rd_kafka_new(kind, conf.0, buffer, size);
            if client.is_null() {
                return Err(SetupError::Client(text(buffer)));
            }
            std::mem::forget(conf);
            sys::rd_kafka_set_log_queue(client, null_mut());
            Ok(Self { client, events: sys::rd_kafka_queue_get_main(client) })
        }
    }

    /// `None` when the time is up, and for events of no interest.
    pub fn next_event(&self, within: Duration) -> Option<Event> {
        // SAFETY: the event lives to the end of the block, and each accessor matches its type.
        unsafe {
            let event = Owned::new(sys::rd_kafka_queue_poll(self.events, millis(within)), sys::rd_kafka_event_destroy)?;
            match sys::rd_kafka_event_type(event.0) {
                sys::RD_KAFKA_EVENT_OAUTHBEARER_TOKEN_REFRESH => Some(Event::TokenWanted),
                sys::RD_KAFKA_EVENT_DR => Some(Event::Answers(records::deliveries(event.0))),
                sys::RD_KAFKA_EVENT_ERROR => {
                    let at_login = error(rd_kafka_event_error(event.0)) == Some(Code::Authentication);
                    at_login.then(|| Event::ConnectionFailed {
                        text: text(sys::rd_kafka_event_error_string(event.0)),
                        at_login,
                    })
                }
                // Only the log tells of every failed connection.
                sys::RD_KAFKA_EVENT_LOG => {
                    let (mut facility, mut line, mut level) = (null(), null(), 0);
                    sys::rd_kafka_event_log(event.0, &mut facility, &mut line, &mut level);
                    (text(facility) == "FAIL").then(|| Event::ConnectionFailed { text: text(line), at_login: false })
                }
                _ => Some(Event::Answers(vec![(sys::rd_kafka_event_opaque(event.0).addr(), answers::read(event.0))])),
            }
        }
    }

    /// False when librdkafka finds the token or an extension malformed, or the token expired.
    pub fn set_token(&self, token: &str, expires_at_ms: i64, extensions: &[(String, String)]) -> bool {
        let words: Vec<CString> = extensions.iter().flat_map(|(name, value)| [c(name), c(value)]).collect();
        let mut pointers: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
        let mut message = [0 as c_char; 256];
        // SAFETY: every pointer outlives the call.
        let outcome = unsafe {
            sys::rd_kafka_oauthbearer_set_token(
                self.client,
                c(token).as_ptr(),
                expires_at_ms,
                c"lagbook".as_ptr(),
                pointers.as_mut_ptr(),
                pointers.len(),
                message.as_mut_ptr(),
                message.len(),
            )
        };
        outcome as c_int == 0
    }

    /// Makes librdkafka ask again later.
    pub fn set_no_token(&self) {
        // SAFETY: the text is static.
        unsafe { sys::rd_kafka_oauthbearer_set_token_failure(self.client, c"no token".as_ptr()) };
    }

    /// Names and protocol types of groups of every kind, by the old request, and whether every broker answered.
    /// It blocks, and gives no protocol type for a group that is not classic.
    pub fn groups_of_any_kind(&self, only: Option<&str>, within: Duration) -> (Vec<(String, String)>, bool) {
        let only = only.map(c);
        let mut list = null();
        // SAFETY: `list` is either left null or holds `group_cnt` groups until it is destroyed.
        unsafe {
            let name = only.as_ref().map_or(null(), |name| name.as_ptr());
            let whole = rd_kafka_list_groups(self.client, name, &mut list, millis(within)) == 0;
            let Some(found) = list.as_ref() else { return (Vec::new(), false) };
            let groups = slice(found.groups, found.group_cnt as usize);
            let groups = groups.iter().map(|group| (text(group.group), text(group.protocol_type))).collect();
            sys::rd_kafka_group_list_destroy(list);
            (groups, whole)
        }
    }
}

impl Drop for Native {
    fn drop(&mut self) {
        const NO_CONSUMER_CLOSE: c_int = 0x8;
        // SAFETY: events are destroyed as they are read, and a `Fetcher` borrows the instance.
        unsafe {
            sys::rd_kafka_queue_destroy(self.events);
            sys::rd_kafka_destroy_flags(self.client, NO_CONSUMER_CLOSE);
        }
    }
}

/// A librdkafka object and the function that frees it.
struct Owned<T>(*mut T, unsafe extern "C" fn(*mut T));

impl<T> Owned<T> {
    unsafe fn new(pointer: *mut T, destroy: unsafe extern "C" fn(*mut T)) -> Option<Self> {
        (!pointer.is_null()).then(|| Self(pointer, destroy))
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: it is built only from a live object and that object's destructor.
        unsafe { (self.1)(self.0) }
    }
}

/// Callers refuse names with a NUL. Should one get here, it becomes the empty name and not a shorter one.
fn c(text: &str) -> CString {
    CString::new(text).unwrap_or_default()
}

fn millis(duration: Duration) -> c_int {
    duration.as_millis().try_into().unwrap_or(c_int::MAX)
}

fn error(number: c_int) -> Option<Code> {
    (number != 0).then(|| sys::rd_kafka_resp_err_t::try_from(number).map_or(Code::Unknown, Code::from))
}

unsafe fn optional_text(pointer: *const c_char) -> Option<String> {
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned())
}

unsafe fn text(pointer: *const c_char) -> String {
    unsafe { optional_text(pointer) }.unwrap_or_default()
}

unsafe fn slice<'a, T>(start: *const T, length: usize) -> &'a [T] {
    if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start, length) } }
}
