"""Control's settings. With none given it runs on SQLite, with no broker. docs/settings.md lists them."""

import secrets
import ssl
import sys
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from csp.constants import NONE, SELF
from django.core.exceptions import ImproperlyConfigured
from pythonjsonlogger.core import RESERVED_ATTRS

from kb.protocol.secrets import keep_secret
from thermite.home import control_dir

env = environ.FileAwareEnv()  # NAME_FILE names a file that holds NAME


def _one_of(name: str, choices: tuple[str, ...], default: str) -> str:
    value = (env.str(name, "") or default).lower()
    if value not in choices:
        raise ImproperlyConfigured(f"{name} must be one of {', '.join(choices)}")
    return value


def _count(name: str, default: int) -> int:
    value = env.str(name, "") or str(default)
    if not (value.isdecimal() and int(value) > 0):
        raise ImproperlyConfigured(f"{name} must be a whole number from 1")
    return int(value)


PACKAGE_DIR = Path(__file__).resolve().parent

THERMITE_CONTROL_DIR = control_dir()
THERMITE_CONTROL_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
THERMITE_PUBLIC_URL = env.str("THERMITE_PUBLIC_URL", "").rstrip("/")
THERMITE_WORKSPACE_DIR = env.str("THERMITE_WORKSPACE_DIR", "")
THERMITE_EMBEDDING_MODEL = env.str("THERMITE_EMBEDDING_MODEL", "Xenova/all-MiniLM-L6-v2")
THERMITE_SCREEN_SECRETS = _one_of("THERMITE_SCREEN_SECRETS", ("1", "0"), "1") == "1"
THERMITE_DEMO = env.bool("THERMITE_DEMO", False)

# Security

DEBUG = False
SECRET_KEY = keep_secret(THERMITE_CONTROL_DIR / "secret-key", lambda: secrets.token_urlsafe(64))

_public = urlsplit(THERMITE_PUBLIC_URL)
if THERMITE_PUBLIC_URL and not (
    _public.scheme in ("http", "https") and _public.hostname and not _public.path
):
    raise ImproperlyConfigured(
        "THERMITE_PUBLIC_URL must look like https://thermite.example.org, with no path"
    )

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("THERMITE_ALLOWED_HOSTS", default=[])]
if _public.hostname:
    ALLOWED_HOSTS.append(_public.hostname)
    CSRF_TRUSTED_ORIGINS = [THERMITE_PUBLIC_URL]
if _public.scheme == "https":
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = [r"^v1/health$", r"^metrics$"]  # asked of each process, not through the proxy
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "data:"],
        "object-src": [NONE],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    }
}

AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
# By name alone a stranger could lock the owner out, and by address alone a colleague next door could.
# Behind a proxy that FORWARDED_ALLOW_IPS names, uvicorn gives Django the client's own address.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = 0.25  # hours
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_ENABLE_RETRY_AFTER_HEADER = True
AXES_SENSITIVE_PARAMETERS = ["username"]  # not logged: people mistype their password into it
AXES_LOCKOUT_TEMPLATE = "registration/locked_out.html"
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = "login"

# Application

INSTALLED_APPS = [
    "sync",
    "briefings",
    "grants",
    "kb",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "axes",
    "csp",
    "django_filters",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]

MIDDLEWARE = [
    "thermite.metrics.MetricsMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "grants.middleware.OwnerPagesMiddleware",
    "sync.middleware.CatchUpMiddleware",
    "axes.middleware.AxesMiddleware",
]

ROOT_URLCONF = "thermite.urls"
ASGI_APPLICATION = "thermite.asgi.application"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # A wheel carries the templates inside the package; a checkout has them beside it.
        "DIRS": [PACKAGE_DIR / "templates", PACKAGE_DIR.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # an install needs no collectstatic step

TIME_ZONE = "UTC"
USE_I18N = False

# Database

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

_database: dict[str, Any] = {
    "ENGINE": "django.db.backends.sqlite3",
    "NAME": THERMITE_CONTROL_DIR / "control.sqlite3",
}
if _database_url := env.str("DATABASE_URL", "").strip():
    if not _database_url.startswith(("postgres://", "postgresql://", "sqlite:///")):
        raise ImproperlyConfigured("DATABASE_URL must start with postgres:// or sqlite:///")
    try:
        _database = env.db_url_config(_database_url)
    except ValueError:  # its message may quote a part of the password
        raise ImproperlyConfigured(
            "DATABASE_URL must look like postgres://user:password@host:5432/name, percent-encoded"
        ) from None

if _database["ENGINE"] == "django.db.backends.sqlite3":
    _database["CONN_MAX_AGE"] = None  # each thread of the pool keeps its connection and its page cache
    _database["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": (
            "PRAGMA journal_mode=WAL;"
            "PRAGMA synchronous=FULL;"  # a report is answered only once it would survive a power cut
            "PRAGMA fullfsync=ON;"  # on macOS a plain fsync leaves the data in the drive's cache
            "PRAGMA secure_delete=ON;"  # or redacted text would stay in the file's free pages
            f"PRAGMA journal_size_limit={64 * 2**20}"
        ),
    }
else:
    _database["ENGINE"] = "thermite.postgres"
    _database["OPTIONS"] = {
        "connect_timeout": 5,
        "pool": {
            "min_size": 1,
            "max_size": _count("THERMITE_DB_POOL_SIZE", 20),
            "timeout": 0.5,  # of one try. The backend tries again unless the server is away
            "reconnect_timeout": 0.2,  # after which the next request connects, with no backoff to wait out
        },
        **_database.get("OPTIONS", {}),
    }
DATABASES = {"default": _database}

# REST

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["grants.authentication.BearerAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["grants.authentication.HasRole"],
    "DEFAULT_PARSER_CLASSES": ["kb.api.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "kb.api.schema.Schema",
    "EXCEPTION_HANDLER": "thermite.errors.api_error",
    "URL_FORMAT_OVERRIDE": None,
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}

SPECTACULAR_SETTINGS = {
    "TITLE": "Thermite",
    "DESCRIPTION": "Control's REST API. Every route but /v1/health takes a bearer token.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": [],  # enums stay inline: several share a field name
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
}

# Background work

CELERY_BROKER_URL = env.str("REDIS_URL", "").strip()
if CELERY_BROKER_URL and not CELERY_BROKER_URL.startswith(("redis://", "rediss://")):
    raise ImproperlyConfigured("REDIS_URL must start with redis:// or rediss://")
if CELERY_BROKER_URL.startswith("rediss://"):
    # Left alone, Celery accepts any certificate.
    CELERY_BROKER_USE_SSL = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
CELERY_TASK_IGNORE_RESULT = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_timeout": 10, "socket_connect_timeout": 5}
CELERY_BEAT_SYNC_EVERY = 1  # the age of the schedule's file is beat's health check
CELERY_WORKER_HIJACK_ROOT_LOGGER = False

# Logs

_log_format = _one_of("THERMITE_LOG_FORMAT", ("text", "json"), "text" if sys.stderr.isatty() else "json")
_log_level = _one_of("THERMITE_LOG_LEVEL", ("debug", "info", "warning", "error"), "info").upper()

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"},
        "json": {
            "()": "pythonjsonlogger.json.JsonFormatter",
            "fmt": ["levelname", "name", "message"],
            "rename_fields": {"levelname": "level", "name": "logger"},
            "timestamp": "at",
            "reserved_attrs": [*RESERVED_ATTRS, "request"],  # "request" would log query strings
        },
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": _log_format}},
    # Libraries stay at WARNING: below it, some of them print addresses, headers and bodies.
    "root": {"handlers": ["stderr"], "level": "ERROR" if _log_level == "ERROR" else "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "NOTSET"},
        **{name: {"level": _log_level} for name in ("thermite", "sync", "briefings", "grants", "kb")},
    },
}
