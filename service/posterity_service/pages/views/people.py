"""An administrator's list of accounts, and the page of each."""

from flask import Blueprint, Response, make_response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from posterity.errors import InputError
from posterity_client.records import Invitation
from posterity_service.context import admin, shown_once
from posterity_service.operations.accounts import accounts
from posterity_service.operations.accounts.requests import (
    AccountChange,
    NewAccount,
    quota_as_typed,
    typed_quota,
)
from posterity_service.operations.requests import checked
from posterity_service.pages.forms.fields import complaints

pages = Blueprint("people", __name__, url_prefix="/people")


@pages.route("", methods=["GET", "POST"])
def listing() -> ResponseReturnValue:
    everyone, error = accounts.list_accounts(admin()), None
    if request.method == "POST":
        name, is_admin = request.form.get("name", ""), "is_admin" in request.form
        try:
            new = checked(NewAccount, name=name, is_admin=is_admin)
            return _hand_over(accounts.invite(admin(), new, request.host_url))
        except InputError as refusal:
            error = refusal
    return render_template("accounts/people.html", everyone=everyone, errors=complaints(error))


@pages.route("/<id:user_id>", methods=["GET", "POST"])
def person(user_id: int) -> ResponseReturnValue:
    account, error = accounts.get_account(admin(), user_id), None
    if request.method == "POST":
        try:
            changed = accounts.update_account(admin(), user_id, _change())
            stepped_down = user_id == admin().user_id and not changed.is_admin
            return redirect(url_for("account.show") if stepped_down else request.path)
        except InputError as refusal:
            error = refusal
    quota = quota_as_typed(account.quota_bytes)
    return render_template(
        "accounts/person.html", account=account, quota=quota, errors=complaints(error)
    )


@pages.post("/<id:user_id>/reset")
def reset(user_id: int) -> Response:
    return _hand_over(accounts.reset_password(admin(), user_id, request.host_url))


def _change() -> AccountChange:
    fields: dict[str, object] = {
        name: request.form.get(name) for name in ("is_admin", "is_disabled")
    }
    if "quota_bytes" in request.form:
        fields["quota_bytes"] = typed_quota(request.form["quota_bytes"])
    return checked(AccountChange, **fields)


def _hand_over(invitation: Invitation) -> Response:
    return shown_once(make_response(render_template("accounts/link.html", **dict(invitation))))
