"""Tables of words: those that give a direction, those that say little, and those that say the same."""

UP, DOWN = 1, -1

_UP = """
    big bigger boost boosted boosting bump bumped bumping deepen deeper double doubled doubles doubling
    enlarge enlarged enlarging expand expanded expanding extend extended extending fatter greater grow growing
    heavier higher hike increase increased increases increasing larger lengthen lengthened longer more
    quadruple raise raised raises raising strengthen stronger thicker triple tripled tripling up upsize upward
    upwards widen widened widening wider
    提高 提升 增加 增大 加大 调高 调大 升高 上调 扩大 延长 加倍 翻倍 更大 更高 更多
"""
# These only put a thing in: "enable gzip" is "gzip".
_ON = """
    add added adding adds adopt adopting enable enabled enables enabling incorporate incorporating introduce
    introduced introducing
    添加 加入 新增 引入 启用 开启
"""
_DOWN = """
    cut cutting decrease decreased decreases decreasing down downsize downward downwards fewer gentler half
    halve halved halves halving less lessen lighter lower lowered lowering lowers milder narrower reduce
    reduced reduces reducing shallower shorten shortened shortening shorter shrink shrinking shrunk slash
    slashed slimmer smaller thinner trim trimmed trimming weaken weaker
    降低 减少 减小 调低 调小 下调 缩小 缩短 减半 更小 更低 更少
"""
_OFF = """
    ablate ablated ablating deactivate deactivated deactivating delete deleted deleting disable disabled
    disables disabling drop dropped dropping eliminate eliminated eliminating forgo no off remove removed
    removes removing scrap scrapped without
    删除 移除 去掉 去除 禁用 关闭
"""
_FILLER = """
    able actually after again all already am amount anybody anyone anything anyway apply assume assuming
    attempted back before believe between bit bother change changed changing considerably considering curious
    default during each ever every everything experiment experimented experimenting get gets give go goes
    going got guess happen happens help helps hope hypothesis hypothesize idea instead intend investigate
    investigated investigating just keep lately let lets little luck make making marginally maybe moderately
    modestly much need nobody notch number only overnight per performance perhaps please possibly previously
    probably promising put rather really recently reckon replace replaced replaces replacing see seems set
    setting significantly slightly some somebody someone something somewhat still substantially suggest
    suppose suspect swap switch switched switching tad tested think thinking thought today todo tonight too
    touch tried tries try trying turn turned turning use used uses using versus very via vs want went whether
    wonder wondering worth worthwhile would yesterday yet
    尝试 试试 试过 使用 采用 改为 改成 改用 换成 替换为 替代 代替 取代 是否 有没有 一下 我们 可以 有人
    的 了 把 将 从 到 至 在 吗 呢 和
"""

OFF = frozenset(_OFF.split())
ON = frozenset(_ON.split())
DIRECTIONS = dict.fromkeys([*_UP.split(), *ON], UP) | dict.fromkeys([*_DOWN.split(), *OFF], DOWN)
FILLER = frozenset(_FILLER.split())
# These say what is moved as well as which way.
DIMENSIONS = {
    "deeper": "depth",
    "deepen": "depth",
    "shallower": "depth",
    "wider": "width",
    "widen": "width",
    "narrower": "width",
}
# Values that switch a setting on or off.
SWITCHES = dict.fromkeys(("true", "on", "yes"), UP) | dict.fromkeys(("false", "off", "no", "none"), DOWN)

# Words that one writer puts in a name and another leaves out: "batch size" is "batch".
LIGHT = "count layer model n network num rate ratio size value"

# A word that means more when it is all that a change names: "fewer layers".
ALONE = {"layer": "depth"}

# Each line is one thing under several names. The first stands for them all.
SAME = """
    lr, learning rate, learn rate, 学习率
    wd, weight decay, decay weights, 权重衰减
    batch, bs, bsz, minibatch, mini batch
    depth, n layer, num layer, nlayer, layer count
    dim, dimension, dimensionality
    seq, sequence
    len, length
    grad, gradient
    attn, attention
    embedding, embed, emb, embd
    init, initialize, initialization, initial
    norm, normalize, normalization
    max, maximum
    min, minimum
    avg, average
    iter, iteration
    accum, accumulation
    eval, evaluation
    quant, quantize, quantization
    config, configuration, cfg
    gc, garbage collection, collect garbage
    eps, epsilon
    mlp, ffn, feed forward, feedforward
    rope, rotary
    warmup, lr warmup, learning rate warmup, warmup lr, warmup learning rate
    warmdown, cooldown, lr warmdown, lr cooldown, learning rate warmdown, learning rate cooldown
    warmdown, cooldown lr, cooldown learning rate
    softcap, soft cap, logit cap, logit softcap, logit soft cap
    tying, weight tying, tied weights, tied embeddings, embedding tying, tied input output embeddings
    tying, tied embedding weights, tied embedding unembedding, shared input output embeddings
    tying, tied embedding lm head, shared embedding lm head, tied wte lm head, shared embedding unembedding
    moe, mixture of experts
    ema, exponential moving average
    kv, key value
    fp16, float16, half_precision
    bf16, bfloat16
    fp8, float8
    gamma, discount factor
    estimators, n estimators, num trees, n trees
    soa, struct of arrays, structure of arrays
    lut, lookup table, look up table
    mmap, memory map
    rsqrt, reciprocal square root, inverse square root
    lto, ltcg, link time optimization, link time code generation
    inline, forceinline
    branchless, branch free
    lockless, lock free
    prealloc, preallocate, pre allocate, presize, pre size
    zstd, zstandard
    matrix, matrices
    pointer, ptr
    vocab, vocabulary
    regex, regexp, regular expression
    unembedding, unembed, lm head, output embedding, language model head
    ve, value embedding
    dmodel, d model, model dim, model width, width model, n embd
    conv, convolution, convolutional, conv1d, conv2d
    batchnorm, batch norm, batch normalization
    layernorm, layer norm, layer normalization
    rmsnorm, rms norm, rms normalization
    gqa, grouped query attention, grouped query
    mqa, multi query attention, multi query
    xsa, exclusive self attention
    mtp, multi token prediction
    qat, quantization aware training, quantization aware, fake quantization, fake quantize
    ttt, test time training
    swa, stochastic weight averaging, weight averaging, checkpoint averaging
    swa, average weights, average checkpoints, lawa
    checkpointing, gradient checkpointing, activation checkpointing, recompute activations, rematerialization
    relu2, relu squared, squared relu
    droppath, drop_path, stochastic depth
    l1, lasso
    l2, ridge, reg lambda
    pca, principal component analysis, principal component
    standardize, standard scaler, z score, zscore
    colsample, column sampling, column subsampling, feature fraction
    prev, previous
"""

# Each line holds words that often, but not always, speak of one thing.
NEAR = """
    depth layer
    width dim hidden
    warmdown anneal decay
    tie share
    parallel thread concurrent multithread worker
    tolerance eps threshold
    cap clamp clip limit max
    floor min final
    prealloc reserve capacity
    early shortcut bail
    rotate orientation
    penalty penalize
    weight scale multiplier
    chunk block tile
    pool recycle reuse
    sort order reorder
    step iter epoch
    avg ema swa mean
    seq context
    muon matrix
    dmodel aspect width dim
    schedule warmdown decay
    theta base
    window local sliding
    warmup ramp
    cap softcap
    clip winsorize
    reg penalty l1 l2
    quant int4 int5 int6 int8
    recurrent loop repeat
    learn learnable trainable
    fanout ary children arity
    cache remember
    separate split specialize
    horizon ahead
    categorical category cat
    balance imbalance reweight
"""
