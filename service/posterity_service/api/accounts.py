"""Accounts and tokens."""

from flask import Response, request

from posterity_client.records import Account, ApiToken, Invitation, NewToken, Page
from posterity_service.api.routing import IdPath, answer, guarded_routes
from posterity_service.context import admin, caller, shown_once
from posterity_service.operations.accounts import accounts, passwords, tokens
from posterity_service.operations.accounts.requests import (
    AccountChange,
    AccountFilter,
    NewAccount,
    PasswordChange,
    TokenRequest,
)

api = guarded_routes("accounts")


@api.get("/me", responses={200: Account})
def get_own_account() -> Response:
    """Get your own account."""
    return answer(accounts.own_account(caller()))


@api.post("/me/password", responses={200: Account})
def change_password(body: PasswordChange) -> Response:
    """Change your password, which signs your browsers out."""
    passwords.change_password(caller(), body)
    return answer(accounts.own_account(caller()))


@api.get("/people", responses={200: Page[str]})
def list_people() -> Response:
    """List the names that a study can be shared with."""
    return answer(Page(items=accounts.member_names(caller())))


@api.post("/tokens", responses={201: NewToken})
def create_token(body: TokenRequest) -> Response:
    """Make a token, which is shown only in this answer."""
    return shown_once(answer(tokens.create_token(caller(), body), 201))


@api.get("/tokens", responses={200: Page[ApiToken]})
def list_tokens() -> Response:
    """List your tokens, newest first."""
    return answer(Page(items=tokens.list_tokens(caller())))


@api.delete("/tokens/<id>", responses={200: ApiToken})
def revoke_token(path: IdPath) -> Response:
    """Revoke one of your tokens."""
    return answer(tokens.revoke_token(caller(), path.id))


@api.post("/accounts", responses={201: Invitation})
def invite(body: NewAccount) -> Response:
    """Create an account, and a link at which its person chooses a password. For administrators."""
    return shown_once(answer(accounts.invite(admin(), body, request.host_url), 201))


@api.get("/accounts", responses={200: Page[Account]})
def list_accounts(query: AccountFilter) -> Response:
    """List the accounts, by name. For administrators."""
    return answer(Page(items=accounts.list_accounts(admin(), query.name)))


@api.get("/accounts/<id>", responses={200: Account})
def get_account(path: IdPath) -> Response:
    """Get an account. For administrators."""
    return answer(accounts.get_account(admin(), path.id))


@api.patch("/accounts/<id>", responses={200: Account})
def update_account(path: IdPath, body: AccountChange) -> Response:
    """Disable or enable an account, or change its role or quota. For administrators."""
    return answer(accounts.update_account(admin(), path.id, body))


@api.post("/accounts/<id>/reset", responses={200: Invitation})
def reset_password(path: IdPath) -> Response:
    """End a person's password and tokens, and make a new link for them. For administrators."""
    return shown_once(answer(accounts.reset_password(admin(), path.id, request.host_url)))
