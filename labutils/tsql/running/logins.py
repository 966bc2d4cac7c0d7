"""Logins, which belong to the whole workspace, and their passwords."""

from dataclasses import replace

from labutils.errors import LabError
from labutils.storage import databases, passwords
from labutils.storage.entries import ADMINISTRATOR, Login, Principal, same_name
from labutils.storage.platforms import Feature
from labutils.tsql import permissions
from labutils.tsql.session import Session
from labutils.tsql.syntax import statements as s
from labutils.tsql.syntax.redaction import NO_PASSWORD


def create(session: Session, statement: s.CreateLogin) -> None:
    permissions.require_owner(session, "create a login")
    _require_master(session)
    catalog = session.store.catalog
    if catalog.get(Login, statement.name) or same_name(statement.name, ADMINISTRATOR):
        raise LabError(f"there is already a login called {statement.name}.", 15025)
    stored = _hashed(session, statement.password)
    catalog.put(Login(id=catalog.new_id(), name=statement.name, password_hash=stored))


def alter(session: Session, statement: s.AlterLogin) -> None:
    """A login can change its own password, if it gives the old one."""
    if statement.old_password is None or not same_name(session.original_login, statement.name):
        permissions.require_owner(session, "alter a login")
        _require_master(session)
    login, old = session.store.catalog.get(Login, statement.name), statement.old_password
    if login is None:
        is_own = same_name(statement.name, ADMINISTRATOR)
        hint = "its password is set when the SQL endpoint starts." if is_own else "run CREATE LOGIN first."
        raise LabError(f"there is no login called {statement.name} to alter.", 15151, hint)
    if old is not None and not passwords.matches(old, login.password_hash):
        raise LabError(f"OLD_PASSWORD is not the password of {login.name}.", 15151)
    if statement.password is None:
        session.store.catalog.put(replace(login, is_disabled=statement.disables))
    else:
        session.store.catalog.put(replace(login, password_hash=_hashed(session, statement.password)))


def drop(session: Session, name: str) -> bool:
    """Its users stay, with no login. A later login of the same name is someone else."""
    permissions.require_owner(session, "drop a login")
    _require_master(session)
    catalog = session.store.catalog
    if (login := catalog.get(Login, name)) is None:
        return False
    _require_logged_out(session, login)
    catalog.remove(login)
    for user in catalog.all(Principal):
        if user.login == login.name:
            catalog.put(replace(user, login=None))
    return True


def _require_logged_out(session: Session, login: Login) -> None:
    for activity in list(session.activity.monitor.sessions.values()):
        if (user := activity.session.signed_in_as) and user.login == login.name:
            message = f"the login {login.name} cannot be dropped while it is logged in."
            hint = "close its connections first, or end them with KILL."
            raise LabError(message, 15434, hint)


def _hashed(session: Session, password: str) -> str | None:
    if password and password != NO_PASSWORD:
        return passwords.hashed(password)
    cause = (
        "a procedure does not keep a password that is written in it" if password else "its password is empty"
    )
    session.emit(f"This login cannot connect yet: {cause}. Give it one with ALTER LOGIN.")
    return None


def _require_master(session: Session) -> None:
    master = databases.master_of(session.store, session.database)
    if master and master.name != session.database_name:
        session.platform.require(Feature.LOGINS_OUTSIDE_MASTER)
