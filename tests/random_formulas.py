"""Random formulas and values, from a seed."""

from xllambda import ExcelError

NUMBERS = [0.0, 1.0, 2.0, 3.0, 5.0, 65.0, -1.0, -4.0, 0.5, -2.5, 0.3, 0.1 + 0.2, 0.7 + 0.1, 0.8]
EXTREMES = [
    1e15,
    1e15 + 1,
    1e200,
    -1e300,
    9e307,
    1e-200,
    3e-308,
    1 - 1e-16,
    1 + 2e-16,
    123456789012.0,
]
TEXTS = ["", "a", "A", "ab", "b a", "2", " 3 ", "1e2", "TRUE", "é", "É😀x", "-", "ßİ", "２"]
OTHERS = [None, None, True, False, ExcelError("#N/A"), ExcelError("#DIV/0!")]
POOLS = [
    NUMBERS,
    NUMBERS[:6],
    NUMBERS + EXTREMES,
    TEXTS,
    TEXTS[:5],
    NUMBERS + TEXTS + OTHERS,
    OTHERS,
]
CONSTANTS = ["0", "1", "2", "3", "0.3", "-1", "1E+200", '""', '"a"', '"2"', "TRUE", "FALSE", "#N/A"]
OPERATORS = ["+", "+", "-", "-", "*", "/", "^", "&", "=", "<>", "<", "<=", ">", ">="]
CALLS = """
    -{} | {}% | +{} | ({}) | ABS({}) | INT({}) | MOD({},{}) | QUOTIENT({},{}) | SQRT({}) | NOT({})
    | ROUND({},{}) | SIGN({}) | EXP({}) | POWER({},{}) | ISEVEN({}) | BITAND({},{}) | N({}) | T({})
    | ISNUMBER({}) | ISTEXT({}) | ISERROR({}) | ISNA({}) | ISBLANK({}) | ISREF({}) | TYPE({})
    | LEN({}) | LEFT({}) | LEFT({},{}) | RIGHT({}) | RIGHT({},{}) | MID({},{},{}) | UPPER({})
    | LOWER({}) | EXACT({},{}) | CODE({}) | UNICODE({}) | CHAR({}) | SUBSTITUTE({},{},{}) | TRIM({})
    | FIND({},{}) | REPT({},2) | VALUE({}) | CONCAT({},{}) | AND({},{}) | OR({},{},{}) | MAX({},{})
    | MIN({},{},{}) | SUM({},{}) | COUNT({}) | AVERAGE({},{}) | SUMPRODUCT({},{})
    | IF({},{},{}) | IF({}>{},{},{}) | IF({}={},{},{}) | IF({},{}) | IF({},,{}) | IFERROR({},{})
    | IFNA({},{}) | IFS({},{},{},{}) | IFS({}>1,{},TRUE,{}) | SWITCH({},{},{},{}) | CHOOSE({},{},{})
    | LET(t,{},t&{}) | LET(t,{},IF(t>{},t,{})) | LAMBDA(u,[w],IF(ISOMITTED(w),u,w))({})
    | SWITCH({},1,{},2,{},{}) | SWITCH({},"A",{},"ab",{}) | LN({}) | SIN({}) | COS({}) | ISODD({})
    | BITOR({},{}) | BITXOR({},{}) | REPLACE({},{},{},{}) | REPT({},{}) | UNICHAR({}) | SUM({},{},{})
    | CONCATENATE({},{},{}) | SUM(HSTACK({},{})) | INDEX(VSTACK({},{}),{},1) | INDEX({},{})
    | IF({}>1,FACT({}),{}) | IF({},{},FACT({})) | ISREF(IFS(TRUE,{})) | MID({},1,1)*{} | ({}&{})
    | INDEX({{4,5,6}},{}) | INDEX({{1,"x";2,"y"}},{},{}) | MATCH({},{{1,2,"a"}},0)
    | VLOOKUP({},{{1,"x";2,"y"}},2) | XLOOKUP({},{{1,2,"a"}},{{7,8,9}},{})
"""
FORMS = [form.strip() for form in CALLS.split("|")]


def formula(chance, leaves, depth=3, forms=FORMS):
    """Return a formula whose operands are the leaves, or constants."""
    if not depth or chance.random() < 0.15:
        return chance.choice(leaves if chance.random() < 0.7 else CONSTANTS)
    is_operator = chance.random() < 0.4
    form = f"({{}}{chance.choice(OPERATORS)}{{}})" if is_operator else chance.choice(forms)
    text = form.format(*[formula(chance, leaves, depth - 1, forms) for _ in range(4)])
    # Without its brackets, a sum can be a formula's last step, which has a rule of its own.
    return text[1:-1] if is_operator and chance.random() < 0.4 else text


def table(chance, rows, columns):
    """Each column draws from one pool, so that some hold only numbers or only text."""
    pools = [chance.choice(POOLS)] * columns
    if chance.random() < 0.5:
        pools = [chance.choice(POOLS) for _ in range(columns)]
    return [[chance.choice(pool) for pool in pools] for _ in range(rows)]
