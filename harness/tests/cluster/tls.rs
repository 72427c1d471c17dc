//! TLS to the database. What each setting should do is from libpq's manual.

use std::fs;
use std::process::Command;

use crate::postgres::Postgres;
use crate::{Place, assert_has};

/// What `cluster status` says once it is connected.
const CONNECTED: &str = "holds no world";
const KEY: &str = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";

struct Setup {
    postgres: Postgres,
    here: Place,
}

impl Setup {
    fn new() -> Self {
        let postgres = Postgres::new();
        let setup = Self { here: Place::new("", postgres.url()), postgres };
        // The certificates of PostgreSQL's manual: each is its own root, and has only a common name.
        setup.openssl(&format!("req -x509 {KEY} -subj /CN=localhost -keyout own.key -out own.crt"));
        setup.openssl(&format!("req -x509 {KEY} -subj /CN=root -keyout root.key -out root.crt"));
        setup
    }

    fn openssl(&self, arguments: &str) {
        let mut command = Command::new("openssl");
        let output =
            command.args(arguments.split(' ')).current_dir(&self.here.folder).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    /// Has `root.crt` sign `NAME.crt`.
    fn issue(&self, name: &str, extensions: Option<&str>) {
        self.openssl(&format!(
            "req -new {KEY} -subj /CN={name} -keyout {name}.key -out {name}.csr"
        ));
        let mut arguments =
            format!("x509 -req -in {name}.csr -CA root.crt -CAkey root.key -out {name}.crt");
        if let Some(extensions) = extensions {
            self.here.write("extensions", extensions);
            arguments += " -extfile extensions";
        }
        self.openssl(&arguments);
    }

    /// Restarts the database with `NAME.crt`. `rule` is the one line of its `pg_hba.conf`.
    fn serve(&mut self, name: &str, rule: &str) {
        let read = |file: &str| fs::read(self.here.folder.path().join(file)).unwrap();
        self.postgres.give("data/server.key", &read(&format!("{name}.key")));
        self.postgres.give("data/server.crt", &read(&format!("{name}.crt")));
        self.postgres.give("data/root.crt", &read("root.crt"));
        self.postgres.give("data/postgresql.auto.conf", b"ssl = on\nssl_ca_file = 'root.crt'\n");
        self.postgres.give("data/pg_hba.conf", rule.as_bytes());
        self.postgres.crash();
        self.postgres.start();
    }

    /// `settings` are pairs of a query, or environment variables, with `&` between them.
    fn status(&self, settings: &str) -> String {
        let (variables, query): (Vec<_>, Vec<_>) =
            settings.split('&').partition(|it| it.starts_with("PG"));
        let mut command =
            self.here.command(&format!("cluster status --store DB?{}", query.join("&")));
        command.env("HOME", self.here.folder.path());
        command.envs(variables.iter().map(|pair| pair.split_once('=').unwrap()));
        String::from_utf8(command.output().unwrap().stderr).unwrap()
    }

    #[track_caller]
    fn expect(&self, cases: &[(&str, &str)]) {
        for (settings, expected) in cases {
            assert_has(&format!("{settings}: {}", self.status(settings)), expected);
        }
    }
}

const ONLY_TLS: &str = "hostssl all all 127.0.0.1/32 scram-sha-256\n";
const ONLY_PLAIN: &str = "hostnossl all all 127.0.0.1/32 scram-sha-256\n";
const EITHER: &str = "host all all 127.0.0.1/32 scram-sha-256\n";

#[test]
fn the_mode_says_whether_tls_is_used() {
    let mut setup = Setup::new();
    setup.expect(&[
        ("", CONNECTED),
        ("sslmode=require", "does not support TLS"),
        ("PGSSLMODE=require", "does not support TLS"),
        ("PGREQUIRESSL=1", "does not support TLS"),
        ("sslrootcert=system", "does not support TLS"),
        ("PGSSLMODE=require&sslmode=prefer", CONNECTED),
        ("PGSSLMODE=disable&requiressl=1", "does not support TLS"),
        ("ssl=true&sslcompression=0", "does not support TLS"),
        ("PGSSLMODE=require&sslmode=", "`sslmode` is empty"),
        ("PGSSLMODE=sometimes", "`sslmode` is one of"),
        ("PGCHANNELBINDING=require", "channel binding"),
    ]);
    setup.serve("own", ONLY_TLS);
    setup.expect(&[
        ("", CONNECTED),
        ("sslmode=prefer", CONNECTED),
        ("sslmode=allow", CONNECTED),
        ("channel_binding=require", CONNECTED),
        ("ssl_max_protocol_version=TLSv1.2", CONNECTED),
        ("sslmode=disable", "no encryption"),
        ("PGSSLMODE=disable", "no encryption"),
    ]);
    // Without extensions, OpenSSL 3.0 writes a certificate of version 1.
    setup.issue("bare", None);
    setup.serve("bare", ONLY_TLS);
    // It has the name of the true root, and another key.
    setup.openssl(&format!("req -x509 {KEY} -subj /CN=root -keyout false.key -out false.crt"));
    setup.expect(&[
        ("", CONNECTED),
        ("ssl_max_protocol_version=TLSv1.2", CONNECTED),
        ("sslrootcert=root.crt", CONNECTED),
        ("sslrootcert=false.crt", "invalid peer certificate"),
        ("sslrootcert=root.crt&sslmode=verify-full", "invalid peer certificate"),
    ]);
    setup.serve("own", ONLY_PLAIN);
    setup.expect(&[
        ("", CONNECTED),
        ("sslmode=allow", CONNECTED),
        ("sslrootcert=own.crt", CONNECTED),
    ]);
    // Each host has its own second try. The one after it is a socket that does not exist.
    setup.expect(&[("host=%2Fno%2Fsuch%2Ffolder", CONNECTED)]);

    let unsupported = KEY.replace("P-256", "P-521");
    setup.openssl(&format!("req -x509 {unsupported} -subj /CN=db -keyout rare.key -out rare.crt"));
    setup.serve("rare", EITHER);
    setup.expect(&[("", "set `sslmode=disable` for plain text")]);
}

#[test]
fn a_certificate_is_checked_as_the_settings_ask() {
    let mut setup = Setup::new();
    setup.serve("own", EITHER);
    setup.expect(&[
        ("sslmode=require", "invalid peer certificate"),
        ("sslrootcert=root.crt", "invalid peer certificate"),
        ("PGSSLROOTCERT=root.crt", "invalid peer certificate"),
        ("sslrootcert=none.crt", "cannot read `sslrootcert`"),
        ("sslrootcert=own.crt&channel_binding=require", CONNECTED),
        ("sslmode=verify-ca&sslrootcert=own.crt", CONNECTED),
        ("sslmode=require&sslrootcert=own.crt", "not valid for name"),
    ]);
    let by_address = setup.here.url.clone();
    setup.here.url = by_address.replace("127.0.0.1", "localhost");
    setup.expect(&[("sslmode=verify-full&sslrootcert=own.crt", CONNECTED)]);

    setup.issue("sea", Some("subjectAltName=IP:127.0.0.1"));
    setup.serve("sea", EITHER);
    setup.expect(&[
        ("sslmode=verify-full&sslrootcert=root.crt", "not valid for name"),
        ("sslmode=verify-ca&sslrootcert=root.crt", CONNECTED),
        ("sslmode=verify-ca&sslrootcert=own.crt", "invalid peer certificate"),
    ]);
    setup.here.url = by_address;
    setup.expect(&[("PGSSLMODE=verify-full&PGSSLROOTCERT=root.crt", CONNECTED)]);
    let folder = setup.here.folder.path();
    fs::create_dir(folder.join(".postgresql")).unwrap();
    fs::copy(folder.join("root.crt"), folder.join(".postgresql/root.crt")).unwrap();
    setup.expect(&[("sslmode=verify-full", CONNECTED)]);

    setup.here.write("index", "");
    setup.here.write("number", "01\n");
    setup.here.write(
        "ca.cnf",
        "[ca]\ndefault_ca=own\n[own]\ndatabase=index\ncrlnumber=number\ndefault_md=sha256\n",
    );
    let ca = "ca -config ca.cnf -cert root.crt -keyfile root.key";
    setup.openssl(&format!("{ca} -gencrl -crldays 1 -out empty.crl"));
    setup.openssl(&format!("{ca} -revoke sea.crt"));
    setup.openssl(&format!("{ca} -gencrl -crldays 1 -out revoked.crl"));
    setup.expect(&[
        ("sslmode=verify-full&sslcrl=empty.crl", CONNECTED),
        ("sslmode=verify-full&sslcrl=revoked.crl", "Revoked"),
    ]);
}

#[test]
fn a_node_can_show_a_certificate_of_its_own() {
    let mut setup = Setup::new();
    setup.issue("farwater", Some("extendedKeyUsage=clientAuth"));
    setup.issue("bare", None);
    setup.serve("own", "hostssl all all 127.0.0.1/32 cert\n");
    setup.expect(&[
        ("", "requires a valid client certificate"),
        ("sslcert=farwater.crt&sslkey=farwater.key", CONNECTED),
        ("PGSSLCERT=farwater.crt&PGSSLKEY=farwater.key", CONNECTED),
        ("sslcert=bare.crt&sslkey=bare.key", "certificate authentication failed"),
        ("sslcert=farwater.crt", "`sslkey` is not"),
    ]);
}
