from briefings.models import Command
from tests.pages import words


def test_a_runs_page_shows_every_command_that_waits_and_one_that_failed(ui, rig):
    page = f"/ui/runs/{rig.start('sum-1', 'sum').pk}"
    for verb in ("close", "pause"):
        ui.post(f"{page}/steer", {"do": verb})
    close, pause = (Command.objects.get(kind=kind).uid for kind in ("close_run", "pause_run"))
    assert "Close run waits for the rig. Cancel Pause run waits for the rig." in words(ui.get(page))

    ui.post(f"/ui/commands/{pause}/cancel")
    said = words(ui.get(page))
    assert ("Close run waits" in said, "Pause run" in said) == (True, False)

    rig.ack(close, "failed")
    assert "Close run was not applied by rig-c." in words(ui.get(page))
