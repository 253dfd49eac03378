"""One set of rules finds secrets in titles, commands and files, and leaves ordinary text alone."""

import base64
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from handoff.base.redact import MASK, holds_secret, names_secret, redact
from handoff.base.redact.vendors import KEYS
from handoff.base.text import headline, publishable

PASSWORD = "Vt4" + "nRx8" + "Lq2"
KEY = PASSWORD + "Hb7wYc3" + "Jd9sMf5" + "Gk6zPa1e"


def lines(text):
    return [line.strip().replace("⏎", "\n") for line in text.strip().splitlines()]


# A § stands for the secret, and a ⏎ for a line break.
PASSWORD_FORMS = lines(r"""
    the password is §
    My password is: §, please log in.
    the password for the staging database is §.
    the password for logging in to the shop is §
    Password for admin: §
    change the root password to § and restart
    log in as dev with password § first
    log in with dev / § and look
    use § as the password
    pwd: §
    The admin password was changed to §
    § is the password
    Here is the token:⏎```⏎§⏎```
    密码（测试环境）：§
    密码如下：⏎§
    process.env.JWT_SECRET || '§'
    getConnection(url, "dev", "§");
    variable "db_password" {⏎  default = "§"
    <property name="db.password">§</property>
    twine upload -u dev -p §
    sudo -S ls <<< "§"
    net user dev § /add
    redis-cli AUTH §
    user dev, pass §
    - **Password:** `§`
    - Password: **§**
    | password | § |
    密码§
    服务器密码是：§，帮我部署
    把密码改成 § 再试
    管理员口令为“§”
    密碼：「§」
    账号 dev/§ 登录
    用§作为密码
    access token 就是§
    パスワードは§です
    비밀번호는 §
    Пароль: §
    das Passwort ist §
    la contraseña es §
    mot de passe : §
    senha=§
    export SMTP_PASSWORD_STAGING='§'
    REDIS_PASSWORD_2=§
    STRIPE_SECRET_EU=§
    PGPASSWORD=§ psql -h db
    MYSQL_PWD=§ mysql
    ENV DB_PASSWORD §
    DB_PASSWORD=${DB_PASSWORD:-§}
    $env:API_TOKEN = "§"
    db:⏎  password: §⏎  host: db
    password: |⏎  §⏎
    - name: DB_PASSWORD⏎  value: "§"
    {"user": "dev", "password": "§"}
    {"name": "DB_PASSWORD", "value": "§"}
    -d "{\"client_secret\": \"§\"}"
    spring.datasource.password = §
    <db-password>§</db-password>
    <add key="DbPassword" value="§" />
    <key>Password</key>⏎<string>§</string>
    password: str = "§"
    const dbPassword: string = '§';
    adminToken := "§"
    ['passwd' => '§']
    define('DB_PASSWORD', '§');
    os.environ["API_KEY"] = "§"
    os.getenv("DB_PASSWORD", "§")
    source.setPassword("§");
    get(url, auth=("dev", "§"))
    {auth:{user:u,password:"§"}}
    deploy --password § --host db
    deploy --client-secret=§
    curl -H 'X-Api-Key: §' example.com
    curl -H "Authorization: Basic §" example.com
    curl -su 'dev:§' example.com
    curl --user=dev:§ example.com
    curl -d 'user=dev&password=§&next=1' example.com
    amqp://dev:§@queue:5672/
    smtp://dev@mail.test:§@mail.test
    Server=db;User Id=sa;Password=§;Encrypt=true
    jdbc:oracle:thin:dev/§@db:1521/shop
    dev:§@tcp(db:3306)/shop
    db:5432:shop:dev:§
    machine db login dev password §
    mysqldump -h db -u root -p§ shop
    mysql -u root \⏎  -p'§'
    redis-cli -h cache -a § ping
    requirepass §
    mongosh -u dev -p § shop
    sqlcmd -S db -U sa -P §
    sqlplus dev/§@shop
    docker login -u dev -p § registry.test
    echo § | docker login -u dev --password-stdin
    echo '§' | sudo -S ls
    echo "dev:§" | chpasswd
    sshpass -p '§' ssh db
    htpasswd -bc users dev §
    htpasswd -nbB dev §
    openssl pkcs12 -export -passout pass:§
    openssl enc -aes-256-cbc -k §
    keytool -list -storepass §
    ssh-keygen -t ed25519 -N "§"
    unzip -P § backup.zip
    7z x -p§ backup.7z
    ldapsearch -D cn=dev -w §
    smbclient //files/share -U dev%§
    aws configure set aws_secret_access_key §
    npm config set //registry.test/:_authToken §
    kubectl create secret generic db --from-literal=password=§
    gh secret set DEPLOY --body §
    CREATE USER dev IDENTIFIED BY '§';
    ALTER ROLE dev WITH PASSWORD '§';
    ConvertTo-SecureString "§" -AsPlainText
""")
KEY_FORMS = lines("""
    MAPS_KEY=§
    here is my key: §
    高德的key是§
    "auth": "§"
    Ocp-Apim-Subscription-Key: §
    https://maps.test/api?key=§&zoom=2
    git clone https://§@forge.test/shop.git
    Cookie: theme=dark; sid=§
    vault login §
    curl -u §: https://api.test/v1/charges
    curl https://api.test -u "§:"
    curl -fsSu §:X api.test
    curl --user=§:'' api.test
    http -a §: api.test
    wget --user=§ --password='' api.test
    https://§:@api.test/v1
    redis://§:@cache:6379
    get(url, auth=("§", ""))
    auth: {username: '§', password: ''}
    echo -n "§:" | base64
""")
PLAIN_PASSWORD_FORMS = lines("""
    DB_PASS=§
    password: §
    {"password": "§"}
    mysql -uroot -p§
    postgres://dev:§@db/shop
    deploy --password § --host db
    CREATE USER dev WITH PASSWORD '§'
""")
ORDINARY = lines("""
    Reset password: link expires too early
    Forgot password: broken
    curl -u administrator: example.com
    curl -u $STRIPE_KEY: example.com
    mysql://shop_reader2:@localhost/shop
    The password is wrong
    the token is expired, fix the refresh
    Make the password at least 12 characters
    Hash the password with argon2id
    the token is base64-encoded
    Password reset fails since v2.14.0
    Fix token refresh (#4821)
    Rotate the secret for SHOP-1423
    Set the token limit to 128000
    token 数量是 128000
    密码使用 SHA-256 加密
    密码是明文存储的
    Support a --secret argument in deploy
    Explain what --api-key does
    Pass depth24flags to the driver
    Add the secret detector+validator
    Update the signing key to 0A1B2C3D4E5F6071
    auth.py,sha256=Qm3xTz8LwB5nVk2RcY7pHd4J
    In function 'set_password': src/login.c:433
    pin requests==2.31.0
    tests pass on python3.12
    docker login --password-stdin
    docker run -u node:node -p 8080:80 app
    docker run --name mongo -p 27017:27017 mongo
    mysql -u root -p shop
    git push -u origin HEAD:main
    rsync -u dev@db:/srv/shop .
    ssh -i ~/.ssh/deploy_key dev@10.0.0.12
    PASSWORD_MIN_LENGTH=12
    PASSWORD_FILE=/run/secrets/db1
    TOKEN_URL=https://auth.test/oauth2/token
    max_tokens=100000
    cache_key=5f2b9c0e7d1a4b38a6c2
    DB_PASSWORD=${DB_PASSWORD}
    API_KEY=<your key>
    API_KEY=your-api-key-here
    token: ${{ secrets.GITHUB_TOKEN }}
    curl -H "Authorization: Bearer $TOKEN" example.com
    postgres://user:password@localhost/shop
    postgres://dev:$PASSWORD@db/shop
    connect(password=db_password)
    token = read_token()
    password: str
    apiKey: process.env.API_KEY
    fetch(url, {credentials: "include"})
    /srv/disk-admin-dashboard-for-customers
    npm_config_registry_with_a_long_name
    http://localhost:8080/users/dev@example.com
""")


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        *((form, secret) for form in PASSWORD_FORMS for secret in (PASSWORD, "Winter" + "#2031", KEY)),
        *((form, secret) for form in KEY_FORMS for secret in (KEY, KEY.encode().hex()[:32])),
        *((form, "sword" + "fish") for form in PLAIN_PASSWORD_FORMS),
    ],
)
def test_a_secret_is_masked_in_text_and_found_in_a_file(form, secret):
    text = form.replace("§", secret)
    assert redact(text) == form.replace("§", MASK).replace("sid=", "")
    assert secret not in headline(text)
    assert holds_secret(text.encode(), "notes.txt")
    assert holds_secret(text.encode(), "")


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_is_no_secret(text):
    assert redact(text) == text
    assert not holds_secret(text.encode(), "notes.txt")


@pytest.mark.parametrize("vendor", KEYS)
def test_a_vendors_key_is_known_by_its_shape(vendor):
    prefixes, _, least = KEYS[vendor]
    tail = (KEY.upper() if vendor == "AWS" else KEY) * 3
    for prefix in prefixes.split():
        key = prefix + tail[:least]
        assert redact(f"用{key}. Then") == f"用{MASK}. Then"
        assert holds_secret(f"{'filler ' * 3000}client = Client('{key}')".encode(), "tests/client.py")
        assert not holds_secret(f"{prefix}{'x' * least}".encode(), "README.md")


@pytest.mark.parametrize(
    "key", [f"{KEY.encode().hex()[:32]}.{KEY[:16]}", f"eyJ{KEY}.{KEY}.{KEY}", "hooks.slack" + f".com/services/{KEY}"]
)
def test_a_key_without_a_prefix_is_known_by_its_shape(key):
    assert redact(f"try {key} now") == f"try {MASK} now"


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("login.py", "def login(password: str, token: Token2 | None = None):\n    self.password = password2"),
        ("login.py", "secret = sha256(seed).hexdigest()\npassword = form.cleaned_data['password1']"),
        ("login.ts", "const token = await getToken2(user); const labels = {password: 'Enter your password'}"),
        ("pem.go", 'const header = "-----BEGIN RSA PRIVATE' + ' KEY-----"\nreturn parse(header)'),
        ("tests/test_login.py", 'login(password="hunter2", token="test-token-1", secret="P@ssw0rd!")'),
        ("compose.yaml", "POSTGRES_PASSWORD: postgres\nJWT_SECRET: change-me"),
        ("locales/fi.json", '{"password": "Salasana"}'),
        ("package-lock.json", f'"js-tokens": {{"integrity": "sha512-{KEY * 2}=="}}, "secret": "^1.2.3"'),
        ("go.sum", f"forge.test/jwt/token v1.2.3 h1:{KEY}="),
    ],
)
def test_ordinary_files_travel(path, content):
    assert not holds_secret(content.encode(), path)


@pytest.mark.parametrize(
    "line", ['password = "§"', "# the password is §", 'DSN = "Server=db;Password=§;"', 'run("mysql -p§")']
)
@pytest.mark.parametrize("path", ["shop/db.py", "tests/test_db.py"])
def test_a_literal_in_code_is_found(line, path):
    assert holds_secret(line.replace("§", PASSWORD).encode(), path)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-8-sig", "cp1252"])
def test_the_encoding_hides_no_secret(encoding):
    assert holds_secret(f'# café\r\n$Password = "{PASSWORD}"\r\n'.encode(encoding), "login.ps1")


@pytest.mark.parametrize("encode", [base64.b64encode, base64.encodebytes])
def test_a_picture_is_no_secret_but_hides_none(encode):
    data = encode(random.Random(1).randbytes(3000)).decode()
    fleet = f"{data[:1000]}/{'AI' + 'za'}{KEY}+{data[1000:]}"
    assert not holds_secret(json.dumps({"image/png": fleet}).encode(), "plot.ipynb")
    cell = {"image/png": fleet, "source": [f'password = "{PASSWORD}"\n']}
    assert holds_secret(json.dumps(cell).encode(), "plot.ipynb")


def test_a_secret_is_found_after_many_lines_that_only_look_alike():
    assert holds_secret(("token = abcd\n" * 500 + f"token = {PASSWORD}\n").encode(), "run.log")


def test_a_field_is_secret_by_its_name():
    secret = ["password", "DB_PASSWORD_PROD", "apiKey", "refresh_token", "Authorization", "数据库密码"]
    other = ["key", "password_file", "max_tokens", "first_pass", "src/token.py", "title"]
    assert list(filter(names_secret, secret + other)) == secret


FRAGMENTS = [
    *PASSWORD_FORMS,
    *ORDINARY,
    "password",
    "token",
    "=",
    ": ",
    " ",
    '"',
    "[",
    MASK,
    "@",
    "://",
    "§",
    "İ",
    "ghp_",
]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=6), st.sampled_from([PASSWORD, KEY, "plain", MASK]))
def test_redacting_again_changes_nothing(fragments, secret):
    once = redact("".join(fragments).replace("§", secret))
    assert redact(once) == once


def test_a_mask_that_was_cut_stays_as_it_is():
    for limit in range(10, 22):
        once = publishable(f"password={PASSWORD} and more", limit)
        assert publishable(once) == once
