"""What save and report take out of a trace, and what they leave."""

import random
import re
import struct
import uuid

import pytest

from etl_writer import EtlWriter, astr, wstr
from nettrace_writer import NettraceWriter
from programs import Cli
from request_scenes import Core, Iis
from stored_bytes import find_stored

JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0NTY3ODkwIn0.dozjgNryP4J3jVmNHl0w5N_XgL0n3I9PlFUP0THsR8U"
# What stands between « and » is a credential.
SECRETS = [
    "/orders?page=3&access_token=«abc.DEF-1»&sort=name", "?api_key=«k1»", "/x?apiKey=«k2»&q=a", "/maps?key=«AIza1»",
    "/x?client_secret=«s%2F3»&grant_type=code", "/x?user%5Bpassword%5D=«pw1»&x=1", "/x?pwd=«1234»", "/x?auth=«zz»",
    "/x;jsessionid=«0A1B2C»", "/cb?code=«4%2F0AX4XfWhabcdefgh»&state=7", "/x?subscription-key=«abc»",
    "https://a.blob.core.windows.net/c/b?sv=2022&sig=«AbC%2Bd%3D»&se=2030",
    "https://s3/b?X-Amz-Credential=«AKIA%2F2024»&X-Amz-Expires=60&X-Amz-Signature=«abcdef01»",
    "https://cdn/x?Expires=1&Signature=«a~b_c»", "/login?return=%2Fcb%3Ftoken%3D«abc»%26page%3D3",
    "postgres://«app:s3cret»@db:5432/shop", "https://«ghtoken»@github.com/a/b", "redis://«:p@ss»@cache:6379",
    "amqp://«guest:a/b#c»@mq/", "Server=db;User Id=sa;Password=«hunter2»;Timeout=3",
    "Cannot open 'Server=db;Pwd=«correct horse battery»;Database=shop'", "Host=db;Password=«p&ss!»",
    "Driver={x};PWD={«a;b}}c»};UID=sa", 'Server=db;Password="«a;b c»";Pooling=true',
    "Server=db;Password=«two words»", "AccountName=shop;AccountKey=«Zm9v+/==»;EndpointSuffix=core.windows.net",
    "Endpoint=sb://x/;SharedAccessKeyName=Root;SharedAccessKey=«abc=»", "cache:6379,password=«r3dis»,ssl=true",
    "Login failed with password=«hunter2» for user ada", "Invalid password: «hunter2»", "DB_PASSWORD=«x1» ./run",
    "export AWS_SECRET_ACCESS_KEY=«wJalr/K7»", "STRIPE_KEY=«abc»", "Jwt__Key=«abc»", "PGPASSWORD=«x» psql",
    '{"user": "ada", "password": "«a\\"b»", "page": 3}', '{\\"refreshToken\\":\\"«abc»\\"}', '{"pin":«1234»}',
    "<password>«abc»</password>", '<add key="ApiKey" value="«abc»"/>', "Authorization: Bearer «abc123»\r\nAccept: */*",
    "Authorization: Basic «YWRhOnB3»", "Cookie: «a=1; .AspNetCore.Cookies=xyz»\r\nHost: x", "X-Api-Key: «abc»",
    "sent bearer «mF_9.B5f-4.1JqM» to it", f"could not validate «{JWT}»", f"cut short: «{JWT[:40]}»",
    "app --password «hunter2» --port 80", "app --db-password=«a&b=c» -v", "app -Djavax.net.ssl.keyStorePassword=«x»",
    "app --token '«a b»' file", "app /password:«x1» /quiet", "msbuild /p:Password=«x» a.proj", "app -Password «x»",
    "mysql -u root -p«hunter2» shop", "sshpass -p «hunter2» ssh host", "sqlcmd -S db -U sa -P «hunter2»",
    "redis-cli -h cache -a «hunter2» ping", "curl -s -u ada:«hunter2» http://x/", "redis-server --requirepass «x»",
    "ALTER USER ada WITH PASSWORD '«it''s»'", "SELECT 1 FROM [u] WHERE [u].[Password] = N'«x»' AND id = 3",
    "INSERT INTO users (password) VALUES ('«abc»')", "token «ghp_0123456789abcdefghijABCDEFGHIJ012345» is bad",
    r'{"B":"{\u0022password\u0022:\u0022«a\u002Bb»\u0022,\u0022n\u0022:1}"}', r'{"password":"«a\u0022b»","n":1}',
    r'{"U":"https://x/?a=1\u0026sig=«abc»\u0026page=3"}', r'{"C":"Server=x;Password=\u0027«a b»\u0027;Port=1"}',
    "Form: [Password, «a b»], [User, ada]", "password => «x1»", "/x?token[]=«abc»&page=3", "/x?hdnts=exp=1~hmac=«0a1b»",
    "/token?code_verifier=«abc»&a=1", "jdbc:oracle:thin:scott/«tiger»@db:1521", "sqlplus -S scott/«tiger»@orcl",
    "openssl pkcs12 -passin pass:«x1» -in a", "smbclient //s/c -U ada%«x1»", "dotnet nuget push a.nupkg -k «x1»",
    "signtool sign /f a.pfx /p «x1» a.exe", "https://hooks.slack.com/services/T0/B0/«abc»",
    "https://discord.com/api/webhooks/1/«a-b»", "https://api.telegram.org/bot12:«abc»/sendMessage",
    "refused «sk-0123456789abcdefghij0123456789abc» twice",
    "/(S(«lit3py55t21z5v55vlm25s55»))/a.aspx", "/(X(1)S(«lit3py55t21z5v55vlm25s55»)F(«Ab-9_cdefghijklmnopqrs0»))/a",
    "Zoë: password=«pässwörd»&page=3",
]
HARMLESS = [
    "/orders?page=3&sort=name&keyword=shoes&author=ada&monkey=1&design=flat&signal=9&passenger=2&code=404",
    "/x?max_tokens=100&tokenizer=bpe&token_type=bearer&pageToken=abc&sort_key=name&partitionKey=7&bypass=1",
    "System.Runtime, Version=10.0.0.0, Culture=neutral, PublicKeyToken=b03f5f7f11d50a3a",
    "void (value class System.Threading.CancellationToken)", "Shop.InvalidPasswordException: too short",
    "SELECT * FROM users WHERE password = @p0 AND id = 3", "app --password-file /run/pw --no-password -o out",
    "PWD=/home/ada OLDPWD=/tmp", "mkdir -p a/b; ssh -p 22 host", "https://example.com/@ada/posts?to=a@b.org",
    "http://host:8080/a@b", "The bearer of bad news", "basic authentication failed",
    "Basic BenchmarkDotNet attributes", "Token::parse(std::string)",
    "Integrated Security=true;Persist Security Info=False", "password_length=8 UseToken=false", "Key: orders, key=7",
    "C:\\Windows\\System32\\secrets.dll", "Password=***", "disk-0123456789abcdefghij0123456789abc",
    "SELECT [Password], [Name] FROM u", "List`2[Shop.Token,System.Int32]",
]


def write_texts(path, texts):
    with NettraceWriter(path) as trace:
        kind = trace.event_type("App", 1, "Said", "before:i32 said:string after:i32")
        for at, text in enumerate(texts):
            kind.write(at, 1, text, 2)
    return path


def save(cli, source, *options):
    out = source.with_name("saved.tlark")
    (result,) = cli.rows("save", source, "-o", out, "--overwrite", *options)
    return out, result["masked"]


def read_fields(cli, path, *options):
    return [row["fields"] for row in cli.rows("events", path, *options)]


@pytest.fixture(scope="module")
def masked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("masked")
    cli = Cli(folder / "private")
    source = write_texts(folder / "a.nettrace", [re.sub("[«»]", "", text) for text in SECRETS + HARMLESS])
    out, count = save(cli, source)
    fields = read_fields(cli, out)
    assert {(each["before"], each["after"]) for each in fields} == {(1, 2)}
    return dict(zip(SECRETS + HARMLESS, (each["said"] for each in fields))), count, cli.info(out)


def test_credentials_are_masked_and_nothing_beside_them(masked):
    assert {text: masked[0][text] for text in SECRETS} == {text: re.sub("«.*?»", "***", text) for text in SECRETS}


def test_harmless_text_stays(masked):
    assert [masked[0][text] for text in HARMLESS] == HARMLESS


def test_the_result_and_the_file_tell_the_count(masked):
    _, count, info = masked
    assert count == "".join(SECRETS).count("«")
    assert (info["masking"], info["masked_values"]) == ("secrets", count)


def test_keep_secrets(cli, tmp_path):
    out, count = save(cli, write_texts(tmp_path / "a.nettrace", ["password=hunter2"]), "--keep-secrets")
    assert count == 0 and find_stored(out, ["hunter2"]) == ["hunter2"] and cli.info(out)["masking"] == "none"
    assert "together" in cli.run("save", out, "-o", tmp_path / "b", "--keep-secrets", "--redact", status=2).stderr


def test_a_name_makes_its_value_secret(cli, tmp_path):
    with NettraceWriter(tmp_path / "a.nettrace") as trace:
        trace.event_type("App", 1, "Login", "user:string password:string apiKey:guid keyName:string").write(
            1, "ada", "hunter2", uuid.UUID(int=7), "main")
        Core(trace).details(2, 1, "Headers", {"Authorization": "Custom hunter3", "Accept": "*/*"})
    login, details = read_fields(cli, save(cli, tmp_path / "a.nettrace")[0])
    assert login == {"user": "ada", "password": "***", "apiKey": str(uuid.UUID(int=0)), "keyName": "main"}
    assert details["Arguments"] == [{"Key": "Authorization", "Value": "***"}, {"Key": "Accept", "Value": "*/*"}]


@pytest.mark.parametrize("kind, ids", [("string", ["hunter1", "hunter2"]),
                                       ("guid", [uuid.UUID(int=n) for n in (7, 8)])])
def test_masked_session_ids_still_match_stops_with_starts(cli, tmp_path, kind, ids):
    with NettraceWriter(tmp_path / "a.nettrace") as trace:
        start, stop = (trace.event_type("App", opcode, name, f"sessionId:{kind}", opcode=opcode)
                       for opcode, name in ((1, "LoginStart"), (2, "LoginStop")))
        for at, event, id in (1, start, ids[0]), (2, start, ids[1]), (3, stop, ids[0]), (10, stop, ids[1]):
            event.write(at, id)
    out, count = save(cli, tmp_path / "a.nettrace")
    assert count == 4 and not {fields["sessionId"] for fields in read_fields(cli, out)} & set(map(str, ids))
    assert [row["duration_ms"] for row in cli.rows("activities", out)] == [2, 8]


def test_a_secret_argument_is_masked_in_its_log_message(cli, tmp_path):
    with NettraceWriter(tmp_path / "a.nettrace") as trace:
        kind = trace.event_type("Microsoft-Extensions-Logging", 5, "MessageJson",
                                "ArgumentsJson:string FormattedMessage:string")
        kind.write(1, r'{"User":"lovelace","Password":"hunter\u002B2"}', "Login of lovelace with hunter+2 failed")
        kind.write(2, '{"User":"lovelace"}', "Goodbye, lovelace")
    out, count = save(cli, tmp_path / "a.nettrace")
    assert [each["FormattedMessage"] for each in read_fields(cli, out)] == [
        "Login of lovelace with *** failed", "Goodbye, lovelace"]
    assert count == 2


@pytest.mark.parametrize("encode", [astr, wstr, lambda text: b"\x01" + wstr(text)])
def test_bytes_without_a_layout_and_command_lines(cli, tmp_path, encode):
    with EtlWriter(tmp_path / "a.etl") as etl:
        etl.process(0.1, 100, "app.exe", "app.exe --password hunter1 --port 80")
        etl.event(1, uuid.UUID(int=9), 1, b"\xff\xfe" + encode("Server=db;Password=hunter2;Port=1") + b"\x07", pid=100)
    out, _ = save(cli, tmp_path / "a.etl")
    assert find_stored(out, ["hunter1", "hunter2", "Password=*******;Port=1"]) == ["Password=*******;Port=1"]
    assert cli.rows("processes", out, "--process=app")[0]["command_line"] == "app.exe --password *** --port 80"


def test_a_counted_string_keeps_its_count_right(cli, tmp_path):
    text = "token=a-long-secret&page=3".encode("utf-16-le")
    with EtlWriter(tmp_path / "a.etl") as etl:
        fields = [("said", bytes([22]), struct.pack("<H", len(text)) + text), ("after", b"\7", struct.pack("<i", 2))]
        etl.tracelogging(1, "App", "Said", fields)
    out, _ = save(cli, tmp_path / "a.etl")
    assert read_fields(cli, out, "--type=Said") == [{"said": "token=***&page=3", "after": 2}]


@pytest.mark.parametrize("option", [[], ["--redact"]])
def test_repetitive_text_takes_no_long_time(cli, tmp_path, option):
    pieces = ["password", "pwd=a ", "eyJaaaaaaaaa", "://a:", "--token", "mysql ", "'", "bearer ", "/a?", "select ",
              "/*", "a@", "token=\"\\", "&a"]
    source = write_texts(tmp_path / "a.nettrace", ["select " + piece * (200_000 // len(piece)) for piece in pieces])
    assert len(read_fields(cli, save(cli, source, *option)[0])) == len(pieces)


def test_masking_twice_changes_nothing(cli, tmp_path):
    rng = random.Random(1)
    texts = [" ".join(re.sub("[«»]", "", text) for text in rng.sample(SECRETS + HARMLESS, 3)) for _ in range(200)]
    once = save(cli, write_texts(tmp_path / "a.nettrace", texts))[0].rename(tmp_path / "once.tlark")
    twice, count = save(cli, once)
    assert (read_fields(cli, twice), count) == (read_fields(cli, once), 0)


PRIVATE = ["WEB-PROD-7", "ada.lovelace", "shoes", "4711", "Grace", "overdrawn", "--tenant", "acme", "203.0.113.9"]


@pytest.fixture
def site(tmp_path):
    """Three requests, of which two search for the same."""
    with EtlWriter(tmp_path / "WEB-PROD-7.etl") as etl:
        iis = Iis(etl, "WEB-PROD-7")
        etl.process(0.1, 200, "job.exe", '"C:\\Users\\ada.lovelace\\job.exe" --tenant acme')
        etl.image(0.2, 200, 0x10000, 0x1000, "C:\\Users\\ada.lovelace\\job.exe")
        etl.tracelogging(0.3, "App", "Seen", [("clientIp", b"\1", wstr("203.0.113.9"))], pid=200)
        for number, query in enumerate(["q=shoes&token=hunter2", "q=shoes&token=hunter3", "q=4711"], 1):
            iis.start(1000 * number, number, f"http://web-prod-7:80/find?{query}")
            iis.sql(1000 * number + 1, number, "SELECT * FROM t1 WHERE name = 'Grace' AND id = 4711")
            iis.sql(1000 * number + 300, number)
            iis.throw(1000 * number + 301, "Shop.Refusal", "The account is overdrawn")
            iis.end(1000 * number + 302, number, 500)
    return tmp_path / "WEB-PROD-7.etl"


def test_redacting_keeps_groups_causes_and_times(cli, site):
    assert find_stored(save(cli, site)[0], PRIVATE) == PRIVATE
    out, _ = save(cli, site, "--redact")
    assert find_stored(out, PRIVATE + ["web-prod-7", "hunter"]) == []
    before, after = cli.rows("requests", site), cli.rows("requests", out)
    for key in "id", "process", "start_ms", "duration_ms", "status", "cause", "split_ms":
        assert [row[key] for row in after] == [row[key] for row in before]
    assert after[0]["url"] == after[1]["url"] != after[2]["url"] and "/find?q=~" in after[0]["url"]
    (command,) = {row["text"] for row in cli.rows("requests", out, "--calls")}
    assert re.fullmatch(r"SELECT \* FROM t1 WHERE name = '~\w{10}' AND id = ~\w{10}", command)


@pytest.mark.parametrize("option, found", [(["--keep-secrets"], ["hunter2", "shoes", "overdrawn"]),
                                           ([], ["shoes", "overdrawn"]), (["--redact"], [])])
def test_a_report(cli, site, tmp_path, option, found):
    cli.run("report", site, "-o", tmp_path / "a.html", "--where=url contains shoes", *option)
    page = (tmp_path / "a.html").read_text()
    assert [word for word in ["hunter2", "shoes", "overdrawn"] if word in page] == found
    assert "2 of the trace’s 3 requests" in page and ("WEB-PROD-7" in page) == bool(found)
