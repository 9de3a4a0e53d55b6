"""Everyday words that say which way something was moved, or that say nothing about what was tried."""

UP, DOWN = 1, -1

_UP = """
    add added adding adds big bigger boost boosted boosting bump bumped bumping deeper double doubled
    doubles doubling enable enabled enables enabling enlarge enlarged enlarging extend extended extending
    greater grow growing higher increase increased increases increasing introduce introduced introducing
    larger lengthen lengthened longer more quadruple raise raised raises raising triple tripled tripling up
    widen widened widening wider
    提高 提升 增加 增大 加大 调高 调大 升高 上调 扩大 延长 加倍 翻倍 添加 加入 新增 引入 启用 开启
    更大 更高 更多
"""
_DOWN = """
    cut cutting decrease decreased decreases decreasing down fewer half halve halved halves halving less
    lower lowered lowering lowers narrower reduce reduced reduces reducing shallower shorten shortened
    shortening shorter shrink shrinking shrunk smaller
    降低 减少 减小 调低 调小 下调 缩小 缩短 减半 更小 更低 更少
"""
_OFF = """
    delete deleted deleting disable disabled disables disabling drop dropped dropping eliminate eliminated
    eliminating no off remove removed removes removing without
    删除 移除 去掉 去除 禁用 关闭
"""
_FILLER = """
    after again all already amount anybody anyone apply back before between bit change changed changing
    during each every experiment go goes going got happen happens help helps idea instead just let lets
    little make making maybe nobody number only per please put rather replace replaced replaces replacing
    set setting slightly some somebody someone still swap switch switched switching think too tried tries
    try trying turn turned turning use used uses using versus very via vs want went worth would
    尝试 试试 试过 使用 采用 改为 改成 改用 换成 替换为 替代 代替 取代 是否 有没有 一下 我们 可以 有人
    的 了 把 将 从 到 至 在 吗 呢 和
"""

OFF = frozenset(_OFF.split())
DIRECTIONS = dict.fromkeys(_UP.split(), UP) | dict.fromkeys([*_DOWN.split(), *_OFF.split()], DOWN)
FILLER = frozenset(_FILLER.split())
# These say what is moved as well as which way.
DIMENSIONS = {"deeper": "depth", "shallower": "depth", "wider": "width", "narrower": "width"}
