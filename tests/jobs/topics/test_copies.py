from datetime import datetime

from gicf_jobs.inference.copies import find_copies


def test_only_long_texts_are_copies_however_they_were_split(spark):
    reviews = {
        "first": ["Earn 500 dollars a day from home.", "Write to Straße Invest today!"],
        "again": ["EARN 9000 DOLLARS  A DAY FROM HOME write to STRASSE invest today"],
        "other words": ["Earn 500 dollars a day from home.", "Write to Straße Invest tomorrow!"],
        **{f"short {number}": ["App keeps crashing"] for number in range(2)},
        **{f"numbers {number}": ["1234567890 " * 9] for number in range(2)},
        **{f"chinese {number}": ["加我微信每天在家轻松赚钱不需要任何经验马上联系"] for number in range(2)},
    }
    rows = [
        (review_id, index, 0, text, datetime(2025, 1, day))
        for day, (review_id, texts) in enumerate(reviews.items(), start=1)
        for index, text in enumerate(texts)
    ]
    frame = spark.createDataFrame(rows, ["review_id", "sentence_index", "start_offset", "sentence", "review_date"])
    assert {row["review_id"] for row in find_copies(frame, "sentence").collect()} == {"again", "chinese 1"}
