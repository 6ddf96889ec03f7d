"""The language of a draft, and the endings of English."""

import pytest

from earmark.phrases.endings import ENDINGS, ending_of, inflect
from earmark.phrases.folding import keys_of
from earmark.phrases.language import UNKNOWN, guess_language


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Please move the dashboards before Friday", "en"),
        ("okonkwo", "en"),
        ("apixaban metoprolol amiodarone", "en"),
        ("ask chauvorn and preanchor to move the graffonor dashords", "en"),
        ("we flew to los angeles", "en"),
        ("Wir fahren morgen mit dem Zug nach Quedlinburg", "de"),
        ("Guten Morgen", "de"),
        ("Nous avons rendez-vous à la gare demain", "fr"),
        ("El paciente no tiene fiebre", "es"),
        ("Мы поедем туда завтра", "ru"),
        ("我在深圳湾工作", "zh"),
        ("Ndiyabulela kakhulu ngoncedo lwakho namhlanje kusasa " * 3, UNKNOWN),
    ],
)
def test_the_language_of_a_draft(text, language):
    assert guess_language(keys_of(text)) == language


@pytest.mark.parametrize(
    ("phrase", "forms"),
    [
        ("webhook", "webhooks webhooked webhooking"),
        ("rebase", "rebases rebased rebasing"),
        ("proxy", "proxies proxied proxying"),
        ("hotfix", "hotfixes hotfixed hotfixing"),
        ("Kennedy", "Kennedys Kennedyed Kennedying"),
    ],
)
def test_endings(phrase, forms):
    numbers = list(range(1, len(ENDINGS)))
    assert [inflect(phrase, number) for number in numbers] == forms.split()
    assert [ending_of(form.lower()) for form in forms.split()] == numbers
