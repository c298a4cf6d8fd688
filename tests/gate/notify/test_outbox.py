"""The outbox, with a destination that only takes notes."""

import threading
from pathlib import Path

import pytest

from dqgate.gate.ledger.connection import Ledger
from dqgate.gate.notify.deadline import DeadlinePassed, within_deadline
from dqgate.gate.notify.destination import Undelivered
from dqgate.gate.notify.outbox import Delivery


class Notebook:
    """Owns all channels. A channel's first letter is its server."""

    retry_command = "again"

    def __init__(self, on_send=lambda message: None):
        self.messages = []
        self.on_send = on_send

    def owns(self, channel):
        return True

    def server_of(self, channel):
        return channel[0]

    def send(self, message):
        self.on_send(message)
        self.messages.append(message)


def queue(ledger, *channels):
    with ledger.writing() as transaction:
        for channel in channels:
            transaction.outbox.add(channel, {})


@pytest.fixture
def own_ledger(ledger):
    return Ledger(ledger or Path("ledger.sqlite").resolve())


def test_the_message_of_a_killed_sender_goes_at_once(own_ledger):
    queue(own_ledger, "ops")
    with own_ledger.writing() as transaction:  # This is all that such a sender leaves.
        transaction.outbox.mark_sending(*transaction.outbox.waiting("ops"))
    notebook = Notebook()
    assert Delivery(own_ledger, [notebook]).send_all() == (1, [])
    assert notebook.messages[0].was_interrupted


def test_a_live_sender_keeps_its_channel_and_sends_what_others_queue(own_ledger):
    queue(own_ledger, "ops")
    answers = []

    def another_command(message):
        if message.number == 1:
            queue(own_ledger, "ops")
            answers.append(Delivery(own_ledger, [Notebook()]).send_all())

    notebook = Notebook(another_command)
    assert Delivery(own_ledger, [notebook]).send_all() == (2, [])
    assert answers == [(0, ["2 queued for ops (another process is sending); `again` tries again"])]
    assert [message.number for message in notebook.messages] == [1, 2]


@pytest.mark.parametrize(("outage", "sent"), [(False, ["a2", "b1"]), (True, ["b1"])])
def test_an_outage_stops_the_other_channels_of_that_server(own_ledger, outage, sent):
    queue(own_ledger, "a1", "a2", "b1")

    def refuse_the_first(message):
        if message.channel == "a1":
            raise Undelivered("no", outage)

    notebook = Notebook(refuse_the_first)
    Delivery(own_ledger, [notebook]).send_all()
    assert [message.channel for message in notebook.messages] == sent


def test_a_deadline_passes_on_results_and_errors_and_ends_a_wait():
    assert within_deadline(60, lambda: None) is None
    with pytest.raises(ZeroDivisionError):
        within_deadline(60, lambda: 1 / 0)
    never = threading.Event()
    with pytest.raises(DeadlinePassed):
        within_deadline(0.01, never.wait)
    never.set()
