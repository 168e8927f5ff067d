//! A browser's way in and out.

use lagbook::internals::host::http::Method;
use serde_json::json;

use super::Office;
use super::browser::{Browser, leads_to, shown};
use super::provider::Provider;
use crate::site::{Site, assert_has};
use crate::{STUCK, Serving, send};

#[test]
fn a_browser_goes_to_the_login_and_comes_back() {
    let office = Office::open();
    let mut browser = Browser::at(&office.url);
    let script = send(browser.request(Method::GET, "/runs"));
    assert_eq!(
        (script.status, script.header("WWW-Authenticate")),
        (401, Some("Bearer"))
    );

    let login = format!(
        "{}{}",
        office.url,
        leads_to(browser.get("/runs?status=waiting"))
    );
    let (url, page) = browser.visitor.log_in(&login, &office.provider, "owner");
    assert_eq!(url.as_str(), format!("{}/runs?status=waiting", office.url));
    assert_has(&shown(200, page), &["owner", "No run fits"]);
    assert!(!browser.visitor.cookies.contains_key("lagbook_login"));

    for next in [
        "//elsewhere.invalid",
        "https://elsewhere.invalid",
        "/%5Celsewhere.invalid",
    ] {
        // Each step is taken by hand, so that a wrong address is seen and not followed.
        let mut address = leads_to(browser.get(&format!("/login?next={next}")));
        while address.starts_with(&office.provider.issuer) || address.starts_with(&office.url) {
            let mut hop = Browser {
                url: address,
                ..browser
            };
            address = leads_to(hop.get(""));
            browser = Browser {
                url: office.url.clone(),
                ..hop
            };
        }
        assert_eq!(address, "/", "{next}");
    }
    assert_has(
        &office.browser("guest").page("/"),
        &["None of your teams has a role"],
    );
}

#[test]
fn a_login_that_this_browser_did_not_begin_is_refused() {
    let office = Office::open();
    let mut browser = Browser::at(&office.url);
    leads_to(browser.get("/login"));
    let wrong = browser.get("/login/callback?state=another&code=any");
    assert_has(
        &shown(400, wrong),
        &["The login did not work", "another browser"],
    );

    let login = format!("{}/login", office.url);
    let (_, denied) = browser.visitor.log_in(&login, &office.provider, "stranger");
    assert_has(&shown(400, denied), &["access_denied"]);
    assert!(leads_to(browser.get("/")).starts_with("/login"));
}

#[test]
fn a_logout_ends_the_session_on_the_server() {
    let office = Office::open();
    let mut owner = office.browser("owner");
    let mut copy = owner.clone();
    let page = leads_to(owner.post("/logout", &[]));
    assert_has(&owner.page(&page), &["You are logged out"]);
    assert!(!owner.visitor.cookies.contains_key("lagbook_session"));
    let late = copy.post("/runs/20260309-030000-0000/approve", &[]);
    assert_has(
        &shown(401, late),
        &["Your login has ended", "runs%2F20260309-030000-0000\""],
    );
}

#[test]
fn cookies_are_kept_from_scripts_and_other_sites() {
    let office = Office::open();
    let mut browser = office.browser("owner");
    let mut cookies = Vec::new();
    let mut address = format!("{}/login", office.url);
    while address != "/" {
        browser.url = address;
        let response = browser.get("");
        let lines = response.headers.get_all("set-cookie").iter();
        let own = lines.filter_map(|it| it.to_str().ok().filter(|it| it.starts_with("lagbook_")));
        cookies.extend(own.map(str::to_owned));
        address = leads_to(response);
    }
    assert!(cookies.iter().any(|it| it.starts_with("lagbook_session=")));
    for cookie in cookies {
        assert_has(&cookie, &["HttpOnly", "SameSite=Lax", "Path=/"]);
    }

    // Behind a proxy that terminates TLS.
    let (site, url) = (Site::new(), "https://127.0.0.1");
    let provider = Provider::start(&format!("{url}/login/callback"), &json!({}));
    let oidc = json!({ "issuer": provider.issuer, "client_id": "lagbook" });
    site.write(
        "auth.yaml",
        json!({ "version": 1, "url": url, "oidc": oidc }).to_string(),
    );
    let serving = Serving::start(&site, &format!("{STUCK} --auth auth.yaml"));
    let begun = send(serving.request(Method::GET, "/login"));
    assert_has(
        begun.header("Set-Cookie").unwrap(),
        &["__Host-lagbook_login=", "Secure"],
    );
}

#[test]
fn with_tokens_alone_a_browser_is_told_so() {
    let site = Site::new();
    site.write("token", "hunter2");
    site.write(
        "auth.yaml",
        "version: 1\ntokens: { bot: { secret: { file: token }, teams: [] } }",
    );
    let serving = Serving::start(&site, &format!("{STUCK} --auth auth.yaml"));
    let mut browser = Browser::at(&format!("http://{}", serving.address));
    for path in ["/", "/login"] {
        assert_has(&shown(401, browser.get(path)), &["no OpenID provider"]);
    }
    assert_eq!(send(serving.request(Method::POST, "/alert")).status, 404);
}
