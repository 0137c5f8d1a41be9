"""What metallurgists call their columns. Each property adds the names of its own.

Patterns match a header's letters and digits, in lower case.
"""

from steelflow.steel import names

HEAT = "heat"
FOLD = "fold"
RUNOUT = "runout"  # true where the test is unbroken
RUPTURED = "ruptured"  # true where it broke
STATUS = "status"  # either; only words can say
COMPOSITION = "composition"
LABEL = "label"  # the name of a grade
IDENTIFIER = "identifier"
REMARK = "remark"
SOURCE = "source"  # the publication or the laboratory
CATEGORY = "category"  # labels, whatever they look like
ATOMIC_COPY = "atomic copy"  # a content in at%, beside the same in wt%
PREDICTION = "prediction"

ELEMENT_NAMES = {
    "C": "carbon 碳",
    "Mn": "manganese 锰",
    "Si": "silicon 硅",
    "Cr": "chromium chrome 铬",
    "Ni": "nickel 镍",
    "Mo": "molybdenum moly 钼",
    "V": "vanadium 钒",
    "Co": "cobalt 钴",
    "Al": "aluminium aluminum 铝",
    "W": "tungsten wolfram 钨",
    "Cu": "copper 铜",
    "Nb": "niobium columbium cb 铌",
    "Ti": "titanium 钛",
    "B": "boron 硼",
    "N": "nitrogen 氮",
    "P": "phosphorus phosphorous 磷",
    "S": "sulphur sulfur 硫",
    "O": "oxygen 氧",
    "H": "hydrogen 氢",
    "Fe": "iron 铁",
    "Ta": "tantalum 钽",
    "Re": "rhenium 铼",
    "Zr": "zirconium 锆",
    "Hf": "hafnium 铪",
    "Sn": "tin 锡",
    "As": "arsenic 砷",
    "Sb": "antimony 锑",
    "Pb": "lead 铅",
    "Bi": "bismuth 铋",
    "Ca": "calcium 钙",
    "Mg": "magnesium 镁",
    "Ce": "cerium 铈",
    "La": "lanthanum 镧",
    "Nd": "neodymium 钕",
    "Y": "yttrium 钇",
    "Zn": "zinc 锌",
}

_TEMPERATURE = "(temp|temperature|temperatur|t)"
_TIME = "(time|duration|hold|holdtime|holdingtime)"
_NORMALISING = "(normali[sz](ing|ation|ed)|normal|norm|austeniti[sz](ing|ation)|aust|solution(treatment)?)"
_TEMPERING = "(temper(ing|ed)?1?)"
_ID = "(id|no|nr|num|number|code|name|ref)"

MEANINGS = {
    names.TEMPERATURE: "(creep|ct)?(test|testing|service|operating|pruf)?(temp|temperature|temperatur)"
    "(t|of(the)?(creep)?test(ing)?)?|ttest|testt|(试验|测试|实验|蠕变)?温度",
    names.STRESS: "(creep|ct)?(test|applied|initial|nominal|service|operating)?(stress|spannung)(σ|sigma)?"
    "|σ0?|sigma|(试验|测试|实验|蠕变|加载)?应力",
    names.NORMALISING_TEMPERATURE: f"{_NORMALISING}{_TEMPERATURE}?|ntemp|(正火|奥氏体化|固溶)温度",
    names.NORMALISING_TIME: f"({_NORMALISING}|n){_TIME}|(正火|奥氏体化|固溶)时间",
    names.TEMPERING_TEMPERATURE: f"{_TEMPERING}{_TEMPERATURE}?|ttemp|回火温度",
    names.TEMPERING_TIME: f"({_TEMPERING}|t){_TIME}|回火时间",
    names.GRAIN_SIZE: "(prior)?(austenite)?grain(size|diameter)|pags|(原?奥氏体)?晶粒尺寸",
    HEAT: f"(heat|cast|melt|lot|batch|charge|schmelze)(lot|cast|heat)?{_ID}?|炉号|炉次|炉批号|批号",
    FOLD: f"(cv|k)?fold{_ID}?|split",
    RUNOUT: "(is)?(runouts?|(right)?censored|unbroken|unruptured|unfailed|not(broken|ruptured|failed)|running"
    "|ongoing|discontinued|interrupted|suspended|stopped)(test|flag|yn|yesno|01|10)?|未断裂?",
    RUPTURED: "(is)?(ruptured|broken|failed|fractured)(flag|yn|yesno|01|10)?|是否断裂",
    STATUS: "(test|rupture|specimen)?(status|outcome)|event|censor(ing)?|rupture|failure|(试验)?状态",
    COMPOSITION: "(nominal|chemical|alloy|steel)?(composition|chemistry|formula)|(化学)?成分",
    LABEL: f"(steel|alloy|material|grade|designation|werkstoff)(grade|type|designation)?{_ID}?|name"
    f"|(aisi|sae|aisisae|saeaisi|uns|jis|din|wnr|werkstoffnummer)(grade|type|steel)?{_ID}?"
    "|钢种|钢号|牌号|材料",
    IDENTIFIER: f"(sl|sr|s|serial|row|record|test|specimen|sample|run|item|entry|data|point){_ID}"
    f"|(fig|figure|table|page|plot|curve|diagram){_ID}?"
    r"|id|no|nr|uid|uuid|number|index|idx|row|serial|specimen|sample|unnamed\d*|level0"
    "|序号|编号|试样(编号|号)",
    SOURCE: f"((data|literature)?sources?|refs?|references?|citation|doi|authors?|paper|publication"
    rf"|(test|testing)?(lab|laboratory|labor)|institute|quelle){_ID}?\d*|来源|文献|实验室",
    REMARK: r"(notes?|remarks?|comments?|origin|url|operator|year|(test|start|end)?date)\d*|备注|日期",
    PREDICTION: "predicted.*|prediction|lower(50)?|upper(50)?|unit|indomain|residual",
}

# Abbreviations, matched with their case, that count only where no plainer header has the same meaning.
ABBREVIATIONS = {
    names.TEMPERATURE: "T",
    names.STRESS: "CS",
    names.NORMALISING_TEMPERATURE: "N_?T|n_t",
    names.NORMALISING_TIME: "Nt",
    names.TEMPERING_TEMPERATURE: "T_?T|t_t",
    names.TEMPERING_TIME: "Tt",
}

# Questions that a column of yes and no answers, matched as `MEANINGS` are. They count only beside a life.
QUESTIONS = {
    RUNOUT: "(test|specimen)?(is)?(still(in(the)?(furnace|test|rig|machine|progress)|ontest|running)"
    "|stillgoing|in(furnace|progress|test)|ontest|underway|continuing|survived|intact|(un|not)(finished|completed?)"
    "|incomplete|nofailure|didnot(fail|break|rupture)|durchlaufer)(yn|yesno)?",
    RUPTURED: "(test|specimen)?(is|has)?(completed?|finished|broke|broken|ruptured|failed|fractured|gebrochen"
    "|(rupture|failure|fracture)(occurred|observed|reached))(yn|yesno)?",
}

# Letters that count only beside a unit that fits.
WITH_UNIT = {names.TEMPERATURE: "t", names.STRESS: "s"}


# The patterns below are searched for in a header's words, in lower case and parted by single spaces.
HEAT_TREATMENT = (
    r"cool|quench|anneal|\bage?ing|temper(?!at)|normal[i ]|\bnormal$|austeniti[sz]|solution|treat|pwht"
    r"|grain|\bp?ags\b|homogeni|carburi|diffusion|\b(cr [nt]|[nt] ?t|[nt] (temp|time))\b"
    r"|冷却|淬火|回火|正火|退火|时效|热处理|晶粒"
)

HARDNESS_UNITS = r"hv\d*|hr[abc]|hbw?|[bv]hn"
_DUCTILITY = r"elong|\b(el|ra|roa)\b|^[az]$|reduction (of|in) area|area reduction|reduction area"
_DUCTILITY += "|ductility|einschn|dehnung|伸长率|延伸率|收缩率"
_HARDNESS = rf"hardness|\b({HARDNESS_UNITS})\b|vickers|brinell|rockwell|knoop|jominy|^j ?\d|harte|härte|硬度"

# What each kind of test measures. A target belongs to the first kind that lists it.
RESULTS = {
    "hardness": _HARDNESS,
    "tensile": rf"{_DUCTILITY}|yield|proof|tensile( strength| stress|$)|ultimate"
    r"|festigkeit|streckgrenze|dehngrenze|(compressive|fracture) (strength|strain)|屈服|抗拉"
    r"|\b[nr] value\b|hardening (exponent|coefficient|index)|lankford|hole expansion"
    r"|\b(u?ts|ys|rm|re[hl]?|rp ?0 ?2|te|ue|a5|a50|a80|agt)\b|^σ ?(y|b|s|u|uts|0 2)$",
    "impact": r"charpy|impact|\b(cvn|k[uv]2?|kc[uv]|dbtt|fatt)\b|absorbed energy|lateral expansion"
    r"|shear area|冲击|toughness|\bk ?[i1] ?c\b|kerbschlag",
    "dilatometry": rf"{_HARDNESS}|\b(ms|mf|m50|m90|bs|bf|ra|a[cr] ?[13])\b|martensite|bainite"
    r"|retained austenite|马氏体|贝氏体",
    "creep": rf"{_DUCTILITY}|\b(mcr|sscr|lmp|osd|mhp)\b|creep (strain )?rate|strain rate|min\w* rate"
    r"|steady state|larson|manson|sherby|monkman|(rupture|fracture|creep|failure) (strain|duct|mode|loc)"
    r"|^t ?\d+( \d+)?$"
    r"|strain (at|to)|time to|tertiary|\blife\b|rupture time|\b(log|lg|ln) ?(10)? ?t ?[rf]?$|蠕变速率",
}

MECHANICAL = ("hardness", "tensile", "impact")  # all are measured on the finished steel
# A state of the steel before its last treatment.
EARLIER = (
    r"\b(initial|before|prior|starting|parent|base metal|untempered|pre)\b"
    r"|\bas (received|quenched)\b(?!.*temper)"
    r"|\b(after|post) quench(?!.*temper)"
    r"|^quench(ed)? (hardness|h[rvb])|\baq\b|asquenched|淬火硬度|淬火态"
)
CONDITION_WORDS = r"\btest (temp|speed|direction)|orientation"
PROCESSING = r"roll|forg|draw|swag|cold|work|pre ?strain|reduction|deform|passes|weld|feed|power|current|dose"
# What a time beside a temperature and a stress may be, other than a rupture life.
OTHER_TIMES = (
    r"\d|strain|tertiary|secondary|primary|onset|start|crack|initiat|incubat|relax|expos|hold|dwell|soak"
    r"|\bage|service|cycle|fatigue|scc|corros|oxid|heating"
)
LOADS = "pressure|input|laser|applied|amplitude"
# How a mechanical test is made, as against what it gives.
TEST_SETTINGS = (
    r"\b(temp|temperature|t|load|force|distance|depth|position|location|speed|rate"
    r"|direction|orientation|method|scale|type|size|thickness|diameter|gauge|specimen"
    rf"|{LOADS})\b|温度"
)
ERROR_BARS = (
    r"\b(s ?d|std|stdev|stddev|standard (deviation|dev|error)|dev|deviation|error bars?|err|errors?"
    r"|sem|uncertainty|unc|scatter|variance|ci|tolerance)\b|标准差|误差"
)
# Matched as `MEANINGS` are.
DERIVED = (
    "(ce|cev|ceq|cet|cen|pcm|ceiiw|pren?|(c|cr|ni|mo)(eq|equiv|equivalent)"
    "|(carbon|chromium|nickel)equivalent.*|(fe|iron)?bal(ance)?(fe|iron)?|total|sum)"
)

LIVES = r"life|cycles|reversals|lastspiel|^(log ?(10)? ?)?2? ?n ?f?$"
RUNOUT_LETTERS, RUPTURE_LETTERS = r"u[./]?b\.?|r[./]?o\.?|dnf", r"[bfr]\.?"
RUNOUT_WORDS = (
    r"run[- ]?out|(still )?running|unbroken|un(ruptur|fail)ed|ongoing|(still )?in (progress|test)"
    r"|still in furnace|durchl[aä]ufer|on test|continuing"
    r"|(not|no|did not) (broken?|break|ruptured?|fail(ed|ure)?)|discontinued|interrupted|suspended|stopped"
    r"|censored|survived|未断裂?"
)
RUPTURE_WORDS = r"ruptured?|broken?|fail(ed|ure)?|fractured?|finished|completed?|uncensored|已?断裂"

SIMULATED = "simulated by steelflow"  # a cell that marks a generated table, wherever it is saved
