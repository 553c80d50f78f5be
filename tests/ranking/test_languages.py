"""Chats in other scripts, through the real hook."""

import pytest

from cognee_memd.language.requests import understand
from tests.harness import Home

# What was said, the words that hold its reason, questions about it, and a chore.
CHATS = {
    "chinese": (
        [
            ("把结账的重试次数改一下", "结账重试次数设为两次，因为第三次会让支付网关过载。"),
            ("日志太多了", "日志级别已改成警告，调试输出只在本地保留。"),
            ("首页加载很慢", "首页的图片现在延迟加载，首屏快了一倍。"),
        ],
        "支付网关过载",
        [
            "为什么结账只重试两次？",
            "结账为啥只重试两次",
            "结账当时是怎么定重试次数的",
            "结账可以多重试几次吗",
        ],
        "提交并推送",
    ),
    "japanese": (
        [
            ("決済のリトライを直して", "三回目でゲートウェイが落ちるため、リトライは二回です。"),
            ("ログが多すぎる", "ログレベルを警告に変更しました。"),
            ("トップページが遅い", "画像を遅延読み込みに変更しました。"),
        ],
        "ゲートウェイが落ちる",
        [
            "なぜ決済のリトライは二回なのですか？",
            "決済のリトライが二回なのはなんで",
            "リトライを二回にした経緯を教えて",
            "決済のリトライは何回だっけ",
        ],
        "コミットして",
    ),
    "greek": (
        [("Άλλαξε τις επαναλήψεις", "Οι επαναλήψεις είναι δύο, επειδή η τρίτη ρίχνει την πύλη.")],
        "ρίχνει την πύλη",
        ["Γιατί οι επαναλήψεις είναι μόνο δύο;"],
        "Κάνε commit",
    ),
}


@pytest.fixture(params=["keywords", pytest.param("model", marks=pytest.mark.model)])
def env(request):
    if request.param == "model":
        return request.getfixturevalue("model_env") | {"COGNEE_EMBEDDINGS": "true"}
    return {"COGNEE_EMBEDDINGS": "false"}


@pytest.mark.parametrize("language", CHATS)
def test_a_question_gets_its_reason_and_a_chore_nothing(tmp_path, env, language):
    turns, reason, questions, chore = CHATS[language]
    with Home(tmp_path, **env) as home:
        for turn in turns:
            home.chat().turn(*turn)
        if env["COGNEE_EMBEDDINGS"] == "true":
            home.wait_for_model()

        for question in questions:
            assert reason in home.chat().prompt(question), question
            later = home.chat()
            later.turn("ok")
            assert reason in later.prompt(question), question
        assert not home.chat().prompt(chore)


@pytest.mark.parametrize(
    ("plain", "doubtful", "task"),
    [
        ("当初用的是哪个队列", "现在哪个队列最流行？", "给队列加一个超时"),
        ("キューはどれにしたんだっけ", "キューは何が人気？", "なんでもいいのでキューを足して"),
    ],
)
def test_a_question_that_looks_back_is_surer_than_any_other(plain, doubtful, task):
    assert understand(plain).past > understand(doubtful).past > 0 > understand(task).past
