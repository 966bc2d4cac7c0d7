"""Users and roles, and acting as a user."""

import re
from dataclasses import replace

from labutils.errors import LabError, did_you_mean, listed
from labutils.storage.entries import (
    ADMINISTRATOR,
    MASTER,
    Login,
    Principal,
    Procedure,
    WorkspaceUser,
    same_name,
)
from labutils.storage.naming import ANY_CASE
from labutils.storage.platforms import Feature
from labutils.tsql import names, permissions
from labutils.tsql.permissions import FIXED_ROLES
from labutils.tsql.running import logins
from labutils.tsql.session import Session
from labutils.tsql.syntax import statements as s
from labutils.tsql.syntax.cursor import ObjectName

_RESOURCE_CLASS = re.compile(r"(small|medium|large|xlarge)rc|staticrc[1-8]0", re.IGNORECASE)
_ENTRA_NAME = re.compile(r"[^@\s]+@[^@\s]+")


def create_principal(session: Session, statement: s.CreatePrincipal) -> None:
    catalog, name = session.store.catalog, statement.name
    permissions.require(session, "ALTER ANY ROLE" if statement.is_role else "ALTER ANY USER")
    if name.lower() in ("dbo", *FIXED_ROLES) or names.is_taken(session, Principal, name):
        raise LabError(f"{session.database_name} already has a user or role called {name}.", 15023)
    login = catalog.get(Login, statement.login) if statement.login else None
    if statement.login and login is None:
        hint = f"run CREATE LOGIN {statement.login} WITH PASSWORD = '...' first, or write WITHOUT LOGIN."
        raise LabError(f"there is no login called {statement.login}.", 15007, hint)
    if login and (existing := _user_of(session, login.name)):
        raise LabError(f"the login {login.name} already has the user {existing.name} here.", 15063)
    catalog.put(
        Principal(
            id=catalog.new_id(),
            database=session.database_name,
            name=name,
            is_role=statement.is_role,
            login=login.name if login else None,
            default_schema=statement.default_schema,
            is_external=statement.is_external,
        )
    )


def drop(session: Session, kind: str, name: ObjectName) -> bool:
    catalog = session.store.catalog
    if kind == "LOGIN":
        return logins.drop(session, name.name)
    principal = names.get(session, Principal, name.name)
    if principal is None or principal.is_role != (kind == "ROLE"):
        return False
    permissions.require(session, f"ALTER ANY {kind}")
    members = [p.name for p in catalog.all(Principal, session.database_name) if principal.name in p.roles]
    if members:
        raise LabError(f"the role {principal.name} still has members: {listed(members)}.", 15144)
    if principal.name in (*session.users, "public"):
        raise LabError(f"{principal.name} is in use, so it cannot be dropped.", 15150)
    for procedure in catalog.all(Procedure, session.database_name):
        if procedure.runs_as == principal.name:
            raise LabError(f"{procedure} runs as {principal.name}.", 15136, "alter or drop that first.")
    catalog.remove(principal)
    return True


def membership(session: Session, statement: s.Membership) -> None:
    needed = "CONTROL" if statement.role.lower() in FIXED_ROLES else "ALTER ANY ROLE"
    permissions.require(session, needed, number=15151)
    member = named(session, statement.member)
    if _RESOURCE_CLASS.fullmatch(statement.role) and session.platform.has(Feature.WORKLOADS):
        session.emit(
            f"The resource class {statement.role} has no effect here: every statement gets the whole machine."
        )
        return
    role = names.naming(session).key(statement.role)
    if "public" in (role, member.name):
        raise LabError("everyone is in the role public, and that cannot be changed.", 15081)
    if role not in FIXED_ROLES:
        found = named(session, statement.role)
        if not found.is_role or member.name.lower() in permissions.roles_of(session, found.name):
            raise LabError(f"{member.name} cannot be a member of {found.name}.", 15413)
        role = found.name
    roles = [other for other in member.roles if other != role] + [role] * statement.joins
    if tuple(roles) != member.roles:
        session.store.catalog.put(replace(member, roles=tuple(roles)))


def execute_as(session: Session, statement: s.ExecuteAs) -> None:
    naming = ANY_CASE if statement.is_login else names.naming(session)
    if session.users and not naming.same(session.user, statement.name):
        raise LabError(
            f"you are still {session.user}, who cannot act as anyone else.",
            15517,
            f"{session.way_to_owner} first.",
        )
    if naming.same(statement.name, "dbo") or session.users:
        return  # already so; rerunning a cell does not then need one more REVERT
    user = (
        _user_of(session, statement.name)
        if statement.is_login
        else names.get(session, Principal, statement.name)
    )
    if user is None or user.is_role:
        kind = "user for the login" if statement.is_login else "user called"
        error = LabError(
            f"{session.database_name} has no {kind} {statement.name}.", 15517, "run CREATE USER first."
        )
        raise naming.explained(error, statement.name, _principal_names(session))
    session.users.append(user.name)


def user_of_module(session: Session, written: str | None) -> str | None:
    """The user that a new procedure's or function's EXECUTE AS names. dbo owns them all."""
    if not written:
        return None if written is None else session.user
    if names.naming(session).same(written, "dbo"):
        permissions.require(session, "CONTROL", number=15151)  # which includes IMPERSONATE
        return "dbo"
    user = names.get(session, Principal, written)
    if user is None or user.is_role or session.user not in ("dbo", user.name):
        raise LabError(f"there is no user called {written} as whom {session.user} can act.", 15151)
    return user.name


def revert(session: Session, statement: s.Revert) -> None:
    procedure = session.frame.procedure
    if not (
        session.is_signed_in or (isinstance(procedure, Procedure) and session.users == [procedure.runs_as])
    ):
        del session.users[-1:]


def sign_in(session: Session, name: str) -> None:
    """Make a new session that of one of its database's users, named as a user or by its login."""
    if same_name(name, "dbo"):
        return
    session.is_signed_in, session.user_database = True, session.database_name
    if not session.platform.has(Feature.SQL_USERS):
        _sign_in_to_fabric(session, name)
        return
    user = session.store.catalog.get(Principal, session.database_name, name) or _user_of(session, name)
    if user is None or user.is_role or not name:
        raise LabError(f"{session.database_name} has no user called {name}.", 18456, "run CREATE USER first.")
    session.users, session.signed_in_as = [user.name], user


def log_in(session: Session, login: str) -> None:
    """As `sign_in`, for a login whose password is right. A user of the same name may be someone else."""
    if (user := _user_of(session, login)) is None:
        hint = f"connect as {ADMINISTRATOR}, and in that database run CREATE USER ... FOR LOGIN."
        raise LabError(f"the login {login} has no user in {session.database_name}.", 4060, hint)
    sign_in(session, user.name)


def require_still_a_user(session: Session) -> None:
    """A user can be dropped while it is connected. A new one of that name is the same only by its login."""
    if (was := session.signed_in_as) is None:
        return
    now = session.store.catalog.get(Principal, was.database, was.name)
    if now is None or now.login != was.login or not (was.login or now.id == was.id):
        message = f"this connection's user, {was.name}, is no longer in the database {was.database}."
        raise LabError(message, 916, "connect again, as a user that is.")


def _sign_in_to_fabric(session: Session, name: str) -> None:
    """A GRANT is not enough: Fabric lets in only those whom its portal has."""
    known = session.store.catalog.get(WorkspaceUser, name)
    session.users = [known.name if known else name]
    if not permissions.can_reach(session, session.database):
        others = (user.name for user in session.store.catalog.all(WorkspaceUser) if user != known)
        hint = did_you_mean(name, others) if not known else None
        raise LabError(
            f"{name} cannot connect to {session.database_name}: "
            "they have no workspace role, and it is not shared with them.",
            18456,
            hint or "give access with ws.access.add(user, role), or ws.access.share(database, user).",
        )


def pass_on(session: Session, new: Session) -> None:
    """Make a new session that of the same user. A pipeline's run keeps its records from master."""
    new.users, new.is_signed_in, new.signed_in_as = [session.user], True, session.signed_in_as
    new.user_database = session.user_database or session.database_name
    if new.database_name != MASTER:
        permissions.require_reach(new, new.database)


def is_entra_name(name: str) -> bool:
    return bool(_ENTRA_NAME.fullmatch(name))


def _user_of(session: Session, login: str) -> Principal | None:
    users = session.store.catalog.all(Principal, session.database_name)
    return next((user for user in users if same_name(user.login or "", login)), None)


def _principal_names(session: Session) -> list[str]:
    return [
        *FIXED_ROLES,
        *(each.name for each in session.store.catalog.all(Principal, session.database_name)),
    ]


def named(session: Session, name: str) -> Principal:
    """One who is to be given something. In Fabric that makes the user, so it may not be stored yet."""
    catalog, is_fabric = session.store.catalog, not session.platform.has(Feature.SQL_USERS)
    if found := names.get(session, Principal, name):
        return found
    if name.lower() == "public":
        return Principal(id=0, database=session.database_name, name="public", is_role=True)
    if is_fabric and is_entra_name(name):  # whose letter case never counts
        spelled = person.name if (person := catalog.get(WorkspaceUser, name)) else name
        return catalog.get(Principal, session.database_name, name) or Principal(
            id=catalog.new_id(), database=session.database_name, name=spelled, is_external=True
        )
    known = _principal_names(session)
    hint = did_you_mean(name, (other for other in known if not same_name(other, name)))
    if is_fabric:
        hint = hint or "run CREATE ROLE first, or name a person as [ana@contoso.com]."
    elif catalog.get(Login, name):
        hint = f"that is a login, and permissions go to a user: CREATE USER {name} FOR LOGIN {name}."
    error = LabError(f"{session.database_name} has no user-defined user or role called {name}.", 15151, hint)
    raise names.naming(session).explained(error, name, known)
