//! Logins at a stand-in for MSK, which takes a token as MSK does and then refuses it.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

use crate::cli::{Desk, Ran};

const IAM: &str = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=AWS_MSK_IAM\n\
                   sasl.client.callback.handler.class=software.amazon.msk.auth.iam.IAMClientCallbackHandler\n\
                   sasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required";
const OAUTH: &str = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER\n\
                     sasl.login.callback.handler.class=software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler\n\
                     sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required";

/// When it came, and the URL in its token.
type Login = (Instant, String);

/// Each connection gets the next reason. Gives the address.
fn refusing(reasons: &'static [&'static str]) -> (String, Receiver<Login>) {
    let (listener, (sender, logins)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        listener
            .incoming()
            .zip(reasons)
            .for_each(|(stream, reason)| drop(serve(stream.unwrap(), reason, &sender)));
    });
    (address, logins)
}

/// It knows only the first version of each request.
fn serve(mut stream: TcpStream, reason: &str, logins: &Sender<Login>) -> io::Result<()> {
    let numbers = |numbers: &[i16]| {
        numbers
            .iter()
            .flat_map(|number| number.to_be_bytes())
            .collect::<Vec<u8>>()
    };
    loop {
        let mut length = [0; 4];
        stream.read_exact(&mut length)?;
        let mut request = vec![0; u32::from_be_bytes(length) as usize];
        stream.read_exact(&mut request)?;
        let body = match (request[1], request[3]) {
            (18, version) => numbers(&[
                if version == 0 { 0 } else { 35 },
                0,
                3,
                17,
                0,
                1,
                18,
                0,
                0,
                36,
                0,
                0,
            ]),
            (17, _) => numbers(&[0, 0, 0]),
            _ => {
                let message = String::from_utf8_lossy(&request).into_owned();
                let token = message
                    .split_once("auth=Bearer ")
                    .unwrap()
                    .1
                    .trim_end_matches('\x01');
                let url = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(token).unwrap()).unwrap();
                logins.send((Instant::now(), url)).unwrap();
                [
                    &numbers(&[58, reason.len() as i16]),
                    reason.as_bytes(),
                    &[0; 4],
                ]
                .concat()
            }
        };
        stream.write_all(
            &[
                &(body.len() as u32 + 4).to_be_bytes(),
                &request[4..8],
                &body,
            ]
            .concat(),
        )?;
    }
}

/// The only `aws` on its PATH is the desk's own.
fn triage(desk: &Desk, address: &str, properties: &str, variables: &[(&str, &str)]) -> Ran {
    desk.write("client.properties", properties);
    let mut command = desk.command(&[
        "triage",
        "--group",
        "billing",
        "--command-config",
        "client.properties",
    ]);
    command
        .args(["--bootstrap-server", address, "--timeout", "120s", "-v"])
        .env("PATH", desk.path());
    let ran = Ran::from(
        command
            .env("AWS_REGION", "eu-west-1")
            .envs(variables.iter().copied())
            .output()
            .unwrap(),
    );
    assert!(!format!("{ran:?}").contains("marker-"), "{ran:?}");
    ran
}

#[test]
fn both_of_amazons_files_log_in_with_a_signed_url_and_wait_when_there_are_too_many_connects() {
    let keys = [
        ("AWS_ACCESS_KEY_ID", "AKIDEXAMPLE"),
        ("AWS_SECRET_ACCESS_KEY", "marker-secret"),
    ];
    for file in [IAM, OAUTH] {
        let (address, logins) = refusing(&["[1234]: Too many connects", "[1234]: Access denied"]);
        triage(&Desk::new(), &address, &format!("{file};"), &keys)
            .exits(1)
            .says("Access denied");
        let [(first, url), (second, _)] = Vec::from_iter(logins.try_iter()).try_into().unwrap();
        assert!(
            url.starts_with(
                "https://kafka.eu-west-1.amazonaws.com/?Action=kafka-cluster%3AConnect&"
            ),
            "{url}"
        );
        assert!(
            url.contains("X-Amz-Credential=AKIDEXAMPLE%2F") && url.contains("&User-Agent=lagbook"),
            "{url}"
        );
        assert!(second - first >= Duration::from_secs(1));
    }
}

#[test]
fn a_profiles_credentials_come_from_the_aws_cli() {
    let (desk, (address, logins)) = (Desk::new(), refusing(&["Access denied", "Access denied"]));
    let properties = format!("{IAM} awsProfileName=\"on-call\";");
    triage(&desk, &address, &properties, &[])
        .exits(1)
        .says("there are no AWS credentials (cannot run");

    let keys = r#"{"Version": 1, "AccessKeyId": "%s", "SecretAccessKey": "marker-secret", "SessionToken": "marker-a/b",
                   "Expiration": "2999-01-01T00:00:00+00:00"}"#;
    let aws = desk.write(
        "aws",
        format!("#!/bin/sh\nprintf '{keys}' \"${{4#--profile=}}\""),
    );
    std::fs::set_permissions(aws, PermissionsExt::from_mode(0o700)).unwrap();
    triage(
        &desk,
        &address,
        &properties,
        &[
            ("AWS_ACCESS_KEY_ID", "other"),
            ("AWS_SECRET_ACCESS_KEY", "marker-other"),
        ],
    )
    .exits(1)
    .says("Access denied");
    let (_, url) = logins.try_recv().unwrap();
    assert!(
        url.contains("Credential=on-call%2F") && url.contains("X-Amz-Security-Token=marker-a%2Fb&"),
        "{url}"
    );
}
