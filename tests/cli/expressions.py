"""Seeded random expressions, each as pinpoly's text and as DuckDB's."""

import random

COMPARISONS = ["=", "<>", "<", "<=", ">", ">=", "!="]
WORDS = ["oak", "Oak", "o'ak", "ash", "", "été", "a%b", "a_b"]


class Generator:
    """`names` gives the fields of each type: int, real, bool, text and time."""

    def __init__(self, seed, **names):
        self.random = random.Random(seed)
        self.names = names
        self.types = [kind for kind in names if names[kind]]

    def make(self, kind, depth=4):
        if self.random.random() < 0.03:
            sql = {"int": "bigint", "real": "double", "bool": "boolean", "time": "timestamp"}
            return (f"cast(null as {sql.get(kind, kind)})",) * 2
        if depth == 0 or self.random.random() < 0.15:
            return self.leaf(kind)
        ours, *theirs = self.random.choice(getattr(self, kind)())
        kinds = [word.partition("}")[0] for word in ours.split("{")[1:]]
        parts = [self.make(own, depth - 1) for own in kinds]
        patterns = [ours, theirs[0] if theirs else ours]
        for own in set(kinds):
            patterns = [pattern.replace("{" + own + "}", "{}") for pattern in patterns]
        ours, theirs = (p.format(*(part[i] for part in parts)) for i, p in enumerate(patterns))
        # DuckDB has NaN where pinpoly has null.
        return f"({ours})", f"nan_as_null({theirs})" if kind == "real" else f"({theirs})"

    def leaf(self, kind):
        if self.random.random() < 0.65:
            return (self.random.choice(self.names[kind]),) * 2
        if kind == "int":
            number = self.random.randint(-9, 20)
            return f"({number})", f"({number})::bigint"
        if kind == "real":
            number = self.random.choice([0.0, 0.5, 2.5, -1.5, 1e-3, 37.25])
            return f"({number})", f"({number})::double"
        if kind == "text":
            return ("'" + self.random.choice(WORDS).replace("'", "''") + "'",) * 2
        if kind == "time":
            return (f"timestamp '{self.random.randint(1960, 2030)}-02-28 23:59:59'",) * 2
        return (self.random.choice(["true", "false"]),) * 2

    def known(self, forms):
        absent = {"int", "real", "bool", "text", "time"} - set(self.types)
        forms = [(form,) if isinstance(form, str) else form for form in forms]
        return [form for form in forms if not any(f"{{{kind}}}" in form[0] for kind in absent)]

    def int(self):
        return self.known(
            [
                *("{int} + {int}", "{int} - {int}", "{int} % {int}", "- {int}", "abs({int})"),
                *("{int} % 1000 * ({int} % 1000)", "coalesce({int}, {int})"),
                "cast({bool} as bigint)",
                ("cast({real} % 1000 as bigint)", "cast(nan_as_null({} % 1000) as bigint)"),
                *(f"{part}({{time}})" for part in ("year", "month", "day", "hour", "weekday")),
            ]
        )

    def real(self):
        return self.known(
            [
                *(f"{{real}} {sign} {{real}}" for sign in "+-*/%"),
                *("{int} / {int}", "{int} + {real}", "{real} - {real} * {real}", "- {real}"),
                *("floor({real})", "ceil({real})", "round({real})", "round({real} % 1000, 2)"),
                *("sqrt(abs({real}))", "coalesce({real}, {int})", "cast({int} as double)"),
                ("{time} - {time}", "(epoch_us({}) - epoch_us({})) / 1e6"),
            ]
        )

    def bool(self):
        sign = self.random.choice(COMPARISONS)
        negation = self.random.choice(["", "not "])
        pattern = self.random.choice(["o%", "%a%", "_t_", "%", "a_b", "%k", "o__"])
        return self.known(
            [
                *(f"{{{kind}}} {sign} {{{kind}}}" for kind in self.types),
                *(f"{{{kind}}} is {negation}null" for kind in self.types),
                *(
                    "{bool} and {bool}",
                    "{bool} or {bool}",
                    "not {bool}",
                    "coalesce({bool}, {bool})",
                ),
                *("{bool} or {bool} and not {bool}", f"{{int}} {sign} {{real}}"),
                f"{{real}} {negation}between {{int}} and {{real}}",
                f"{{int}} {negation}in (0, 1, 2, 7, -3, {{int}})",
                f"{{real}} {negation}in (0, 0.5, 2.5, 1, null)",
                f"{{text}} {negation}in ('oak', {{text}}, 'ash')",
                f"{{text}} {negation}like '{pattern}'",
                "{text} like 'a!%b' escape '!'",
                "{text} ilike 'O%'",
                f"date({{time}}) {sign} {{time}}",
            ]
        )

    def text(self):
        return self.known(["coalesce({text}, {text})", "cast({int} as text)"])

    def time(self):
        return self.known(["coalesce({time}, {time})"])
