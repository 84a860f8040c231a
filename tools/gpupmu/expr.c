// SPDX-License-Identifier: MIT
/*
 * The postfix expressions of Intel's metric files, and of our own tables.
 *
 * IGT and Mesa turn them into C, so C's rules hold: an operator works on doubles
 * if either operand is one, and its U or F is only the type of its result. But a
 * division converts its operands first, and gives 0 for a divisor of 0.
 * FRATIO is ours: a division whose result is then unknown.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "expr.h"

enum operation {
	OP_ADD,
	OP_SUB,
	OP_MUL,
	OP_DIV,
	OP_RATIO,
	OP_MIN,
	OP_MAX,
	OP_GE,
	OP_GT,
	OP_LE,
	OP_LT,
	OP_BOTH,
	/* These take only integers. */
	OP_AND,
	OP_SHL,
	OP_SHR,
};

static const struct expr_op {
	const char *word;
	enum operation operation;
	enum value_type result;
} ops[] = {
	{ "FADD", OP_ADD, VALUE_FLOAT },
	{ "FSUB", OP_SUB, VALUE_FLOAT },
	{ "FMUL", OP_MUL, VALUE_FLOAT },
	{ "FDIV", OP_DIV, VALUE_FLOAT },
	{ "FRATIO", OP_RATIO, VALUE_FLOAT },
	{ "FMAX", OP_MAX, VALUE_FLOAT },
	{ "UADD", OP_ADD, VALUE_UINT },
	{ "USUB", OP_SUB, VALUE_UINT },
	{ "UMUL", OP_MUL, VALUE_UINT },
	{ "UDIV", OP_DIV, VALUE_UINT },
	{ "UMIN", OP_MIN, VALUE_UINT },
	{ "UGTE", OP_GE, VALUE_UINT },
	{ "UGT", OP_GT, VALUE_UINT },
	{ "ULTE", OP_LE, VALUE_UINT },
	{ "ULT", OP_LT, VALUE_UINT },
	{ "&&", OP_BOTH, VALUE_UINT },
	{ "AND", OP_AND, VALUE_UINT },
	{ "<<", OP_SHL, VALUE_UINT },
	{ ">>", OP_SHR, VALUE_UINT },
};

/* Applies @op if there is one, else pushes @slot, or @constant if that is negative. */
struct expr_step {
	const struct expr_op *op;
	int slot;
	struct value constant;
};

struct value value_convert(struct value value, enum value_type type)
{
	if (value.type == VALUE_UNKNOWN || (value.type == VALUE_FLOAT && !isfinite(value.f)))
		return (struct value) {};
	if (value.type == type)
		return value;
	if (type == VALUE_FLOAT)
		return float_value(value.u);

	if (value.f >= 0x1p64 || value.f < -0x1p63)
		return (struct value) {};
	/* C leaves a negative one undefined. On x86, where IGT runs, it wraps. */
	return uint_value(value.f < 0 ? (uint64_t)(int64_t)value.f : (uint64_t)value.f);
}

static uint64_t apply_uint(enum operation operation, uint64_t a, uint64_t b)
{
	switch (operation) {
	case OP_ADD:
		return a + b;
	case OP_SUB:
		return a - b;
	case OP_MUL:
		return a * b;
	case OP_DIV:
		return b ? a / b : 0;
	case OP_MIN:
		return a < b ? a : b;
	case OP_MAX:
		return a > b ? a : b;
	case OP_GE:
		return a >= b;
	case OP_GT:
		return a > b;
	case OP_LE:
		return a <= b;
	case OP_LT:
		return a < b;
	case OP_BOTH:
		return a && b;
	case OP_AND:
		return a & b;
	case OP_SHL:
		return b < 64 ? a << b : 0;
	default:
		return b < 64 ? a >> b : 0;
	}
}

static double apply_float(enum operation operation, double a, double b)
{
	switch (operation) {
	case OP_ADD:
		return a + b;
	case OP_SUB:
		return a - b;
	case OP_MUL:
		return a * b;
	case OP_DIV:
		return b != 0 ? a / b : 0;
	case OP_RATIO:
		return b != 0 ? a / b : NAN;
	case OP_MIN:
		return a < b ? a : b;
	case OP_MAX:
		return a > b ? a : b;
	case OP_GE:
		return a >= b;
	case OP_GT:
		return a > b;
	case OP_LE:
		return a <= b;
	case OP_LT:
		return a < b;
	default:
		return a != 0 && b != 0;
	}
}

static struct value apply(const struct expr_op *op, struct value a, struct value b)
{
	enum value_type type = VALUE_UINT;

	if (op->operation == OP_DIV || op->operation == OP_RATIO)
		type = op->result;
	else if (op->operation < OP_AND && (a.type == VALUE_FLOAT || b.type == VALUE_FLOAT))
		type = VALUE_FLOAT;

	a = value_convert(a, type);
	b = value_convert(b, type);
	if (a.type == VALUE_UNKNOWN || b.type == VALUE_UNKNOWN)
		return (struct value) {};
	if (type == VALUE_FLOAT)
		return value_convert(float_value(apply_float(op->operation, a.f, b.f)), op->result);
	return value_convert(uint_value(apply_uint(op->operation, a.u, b.u)), op->result);
}

struct value expr_eval(const struct expr *expr, const struct value *slots)
{
	struct value stack[EXPR_MAX_DEPTH];
	size_t depth = 0;

	for (size_t i = 0; i < expr->nr_steps; i++) {
		const struct expr_step *step = &expr->steps[i];

		if (!step->op) {
			stack[depth++] = step->slot < 0 ? step->constant : slots[step->slot];
		} else if (depth >= 2) {
			depth--;
			stack[depth - 1] = apply(step->op, stack[depth - 1], stack[depth]);
		}
	}
	return depth ? stack[0] : (struct value) {};
}

bool expr_ready(const struct expr *expr, const bool *ready)
{
	for (size_t i = 0; i < expr->nr_steps; i++)
		if (expr->steps[i].slot >= 0 && !ready[expr->steps[i].slot])
			return false;
	return true;
}

static bool parse_constant(const char *word, struct value *value)
{
	char *end;

	if (!strcmp(word, "true") || !strcmp(word, "false")) {
		*value = uint_value(*word == 't');
		return true;
	}
	if (!strchr(word, '.')) {
		value->type = VALUE_UINT;
		return parse_number(word, UINT64_MAX, &value->u);
	}
	*value = float_value(strtod(word, &end));
	return !*end && isfinite(value->f);
}

/* Returns how many of the @nr words it took, or 0. */
static size_t parse_step(struct expr_step *step, char **words, size_t nr,
			 const struct expr_scope *scope, struct error *error)
{
	uint64_t index;

	*step = (struct expr_step) { .slot = -1 };
	if (nr >= 3 && !strcmp(words[2], "READ") && parse_number(words[1], UINT64_MAX, &index)) {
		step->slot = scope->counter(scope->context, words[0], index);
		if (step->slot >= 0)
			return 3;
		return fail(error, "there is no counter \"%s %s\" to read", words[0], words[1]);
	}

	if (*words[0] == '$') {
		step->slot = scope->variable(scope->context, words[0] + 1);
		return step->slot >= 0 || fail(error, "unknown variable \"%s\"", words[0]);
	}

	for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
		if (!strcmp(words[0], ops[i].word))
			step->op = &ops[i];
	return step->op || parse_constant(words[0], &step->constant) ||
	       fail(error, "unknown word \"%s\"", words[0]);
}

static bool compile_words(struct expr *expr, char **words, size_t nr,
			  const struct expr_scope *scope, struct error *error)
{
	int depth = 0;

	expr->steps = calloc(nr + 1, sizeof(*expr->steps));
	if (!expr->steps)
		return fail(error, "out of memory");

	for (size_t i = 0, taken; i < nr; i += taken) {
		struct expr_step *step = &expr->steps[expr->nr_steps++];

		taken = parse_step(step, words + i, nr - i, scope, error);
		if (!taken)
			return false;

		depth += step->op ? -1 : 1;
		if (depth < 1)
			return fail(error, "%s needs two operands", words[i]);
		if (depth > EXPR_MAX_DEPTH)
			return fail(error, "it stacks over %d operands", EXPR_MAX_DEPTH);
	}
	return depth == 1 || fail(error, "it leaves %d values, not one", depth);
}

bool expr_compile(struct expr *expr, const char *text, const struct expr_scope *scope,
		  struct error *error)
{
	char *copy = strdup(text), *rest = copy, *word, *words[EXPR_MAX_WORDS];
	size_t nr = 0;
	bool ok;

	*expr = (struct expr) {};
	if (!copy)
		return fail(error, "out of memory");

	while ((word = strtok_r(rest, " \t\r\n", &rest)) && nr < EXPR_MAX_WORDS)
		words[nr++] = word;
	ok = word ? fail(error, "it has over %d words", EXPR_MAX_WORDS) :
		    compile_words(expr, words, nr, scope, error);

	free(copy);
	if (!ok)
		expr_free(expr);
	return ok;
}

void expr_free(struct expr *expr)
{
	free(expr->steps);
	*expr = (struct expr) {};
}
