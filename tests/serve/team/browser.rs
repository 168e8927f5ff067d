//! Someone who uses the pages with no script: links, forms and cookies.

use lagbook::internals::host::http::{Method, Request, Response, parse_url};
use lagbook::internals::host::secret::Secret;
use regex::Regex;

use super::Office;
use super::provider::Visitor;
use crate::until;

#[derive(Clone)]
pub struct Browser {
    pub url: String,
    pub visitor: Visitor,
    pub token: Option<&'static str>,
    pub csrf: String,
}

impl Office {
    pub fn browser(&self, account: &str) -> Browser {
        let mut browser = Browser::at(&self.url);
        let login = format!("{}/login", self.url);
        let (_, home) = browser.visitor.log_in(&login, &self.provider, account);
        browser.csrf = field(&home.text(), "csrf");
        browser
    }
}

impl Browser {
    pub fn at(url: &str) -> Self {
        Self {
            url: url.to_owned(),
            visitor: Visitor::default(),
            token: None,
            csrf: String::new(),
        }
    }

    pub fn request(&self, method: Method, path: &str) -> Request {
        let request = Request::new(method, parse_url(&format!("{}{path}", self.url)).unwrap());
        match self.token {
            Some(token) => request.authorization("Bearer ", &Secret::new(token)),
            None => request,
        }
    }

    pub fn get(&mut self, path: &str) -> Response {
        let request = self.request(Method::GET, path);
        self.visitor.send(request.header("Accept", "text/html"))
    }

    /// With its CSRF token.
    pub fn post(&mut self, path: &str, fields: &[(&str, &str)]) -> Response {
        let fields = [fields, &[("csrf", self.csrf.as_str())]].concat();
        let request = self.request(Method::POST, path).form(&fields);
        self.visitor.send(request)
    }

    #[track_caller]
    pub fn page(&mut self, path: &str) -> String {
        shown(200, self.get(path))
    }

    /// The address and the page of the run that a form led to, once that has stopped.
    #[track_caller]
    pub fn follow(&mut self, sent: Response) -> (String, String) {
        let (path, mut page) = (leads_to(sent), String::new());
        until("the run stops", || {
            page = self.page(&path);
            !page.contains("<title>Under way")
        });
        (path, page)
    }
}

#[track_caller]
pub fn shown(status: u16, response: Response) -> String {
    assert_eq!(response.status, status, "{}", response.text());
    response.text().into_owned()
}

#[track_caller]
pub fn leads_to(response: Response) -> String {
    assert_eq!(response.status, 303, "{}", response.text());
    response.header("Location").unwrap().to_owned()
}

/// The value of the page's first field of that name.
#[track_caller]
pub fn field(page: &str, name: &str) -> String {
    find(page, &format!(r#"name="{name}" value="([^"]*)""#))
}

/// The pattern's first group.
#[track_caller]
pub fn find(page: &str, pattern: &str) -> String {
    let found = Regex::new(pattern).unwrap().captures(page);
    let found = found.unwrap_or_else(|| panic!("no {pattern} in:\n{page}"));
    found[1].replace("&#x2f;", "/").replace("&amp;", "&")
}
