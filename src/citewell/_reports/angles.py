"""The sides from which a subject is researched, and the words that mark a passage as taking one."""

from citewell import v1 as pb

_NAMES = {
    pb.ANGLE_UNSPECIFIED: "direct",
    pb.ANGLE_DIRECT: "direct",
    pb.ANGLE_DEFINITION: "definition",
    pb.ANGLE_HOW_TO: "how_to",
    pb.ANGLE_BEST_PRACTICE: "best_practice",
    pb.ANGLE_TROUBLESHOOTING: "troubleshooting",
    pb.ANGLE_LATEST: "latest",
    pb.ANGLE_COMPARISON: "comparison",
}

_CUES = {
    pb.ANGLE_DEFINITION: ("introduction overview concept provides", "简介 概述 定义 一种"),
    pb.ANGLE_HOW_TO: ("example usage tutorial", "示例 例如 步骤 方法"),
    pb.ANGLE_BEST_PRACTICE: (
        "should recommended preferred avoid important advisable",
        "建议 推荐 应该 避免",
    ),
    pb.ANGLE_TROUBLESHOOTING: (
        "warning caveat problem mistake deadlock unsafe cannot limitation never",
        "注意 警告 问题 限制",
    ),
    pb.ANGLE_LATEST: ("new added changed deprecated release", "新增 最新 发布 弃用"),
    pb.ANGLE_COMPARISON: ("difference unlike whereas compared faster instead", "区别 不同 相比"),
}


def angle_name(angle: pb.Angle.ValueType) -> str:
    return _NAMES.get(angle, "direct")


def search_cues(angle: pb.Angle.ValueType, language: str) -> list[str]:
    english, chinese = _CUES.get(angle, ("", ""))
    return (chinese if language.startswith("zh") else english).split()
