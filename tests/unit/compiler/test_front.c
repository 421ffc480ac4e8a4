/* What the front end tells the analyses. tests/programs checks that its IR computes the same. */
#include "compiler/front/front.h"
#include "compiler/ir/verify.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static struct program *program;

static void read_units(const char *const *texts, const char *flag, struct front_options options)
{
    GPtrArray *units = g_ptr_array_new();
    for (; *texts; texts++) {
        struct unit *unit = NEW(struct unit);
        *unit = (struct unit){ 0, "test.c", *texts, strlen(*texts), g_ptr_array_new() };
        if (flag)
            g_ptr_array_add(unit->flags, (char *)flag);
        g_ptr_array_add(units, unit);
    }
    program = front_read(units, &options);
    FOR_EACH(struct function, function, program->functions)
        assert_null(function->body ? verify_function(function) : NULL);
}

#define READ_WITH(flag, ...)                                                                       \
    read_units((const char *[]){ __VA_ARGS__, NULL }, flag, (struct front_options){ 0 })
#define READ(...) READ_WITH(NULL, __VA_ARGS__)

static struct function *function_named(const char *name)
{
    FOR_EACH(struct function, function, program->functions)
        if (g_str_equal(function->name, name))
            return function;
    g_error("no function %s", name);
}

static struct var *static_named(const char *name)
{
    FOR_EACH(struct var, var, program->statics)
        if (g_str_equal(var->name, name))
            return var;
    g_error("no variable %s", name);
}

static struct stmt *statement_of_f(guint at)
{
    return block_at(function_named("f")->body, at);
}

static const char *text_of(const struct stmt *stmt)
{
    const struct unit *unit = program->units->pdata[0];
    return arena_printf("%.*s", stmt->text_end - stmt->text_begin, unit->text + stmt->text_begin);
}

static void test_post_increment_needs_no_temporary(void **state G_GNUC_UNUSED)
{
    READ("void f(char *d, char *s) { *d++ = *s++; }");
    assert_int_equal(function_named("f")->body->children->len, 3);
    assert_false(stmt_contains_kind(function_named("f")->body, STMT_DECLARE));
}

static void test_extents_and_claims(void **state G_GNUC_UNUSED)
{
    READ("void f(int n) {\n#pragma weft serial\nfor (; n;) if (n) n-- ;\ndo n++; while (n < 3);\n"
         "#pragma weft parallel\n# 7 \"x.c\"\nwhile (n) { n--; } }");
    assert_string_equal(text_of(statement_of_f(0)), "for (; n;) if (n) n-- ;");
    assert_string_equal(text_of(statement_of_f(1)), "do n++; while (n < 3);");
    assert_int_equal(block_at(statement_of_f(0), 0)->claim, CLAIM_SERIAL);
    assert_int_equal(block_at(statement_of_f(1), 0)->claim, CLAIM_NONE);
    assert_int_equal(block_at(statement_of_f(2), 0)->claim, CLAIM_PARALLEL);
    assert_string_equal(block_at(statement_of_f(2), 0)->origin->loc.file, "x.c");
    assert_int_equal(block_at(statement_of_f(2), 0)->origin->loc.line, 7);
}

static void test_opaque_statement_keeps_its_loops(void **state G_GNUC_UNUSED)
{
    READ("void f(volatile int *go, int n) { while (*go) for (int i = 0; i < n; i++); }");
    struct stmt *opaque = block_at(statement_of_f(0), 0);
    assert_int_equal(opaque->kind, STMT_OPAQUE);
    assert_true(stmt_contains_loop(opaque));
    GPtrArray *parameters = function_named("f")->parameters;
    assert_true(((struct var *)parameters->pdata[0])->address_taken);
    assert_false(((struct var *)parameters->pdata[1])->address_taken);
}

static void test_flags_and_pragmas_make_code_opaque(void **state G_GNUC_UNUSED)
{
    const char *openmp = "void f(int *a) {\n#pragma omp for\nfor (int i = 0; i < 9; i++) a[i]++; }";
    READ(openmp);
    assert_true(stmt_contains_loop(function_named("f")->body));
    READ_WITH("-fopenmp", openmp);
    assert_false(stmt_contains_loop(function_named("f")->body));
    READ_WITH("-frounding-math", openmp);
    assert_false(stmt_contains_loop(function_named("f")->body));
    assert_string_equal(((struct source_loop *)program->loops->pdata[0])->reason,
                        "its file uses -frounding-math");
    READ("#pragma STDC FENV_ACCESS ON\nvoid f(int n) { while (n) n--; }");
    assert_false(stmt_contains_loop(function_named("f")->body));
}

static void test_wrapping_arithmetic_is_unsigned(void **state G_GNUC_UNUSED)
{
    READ_WITH("-fwrapv", "int f(int a, int b) { return a + b; }");
    assert_false(statement_of_f(0)->value->operands[0]->type->is_signed);
}

static void test_files_share_records_and_symbols(void **state G_GNUC_UNUSED)
{
    READ("struct n { struct n *next; int v; }; extern int table[]; int g();"
         "static int own; int f(struct n *p) { return g(p) + table[own]; }",
         "struct n { struct n *next; int v; }; int table[8]; static int own;"
         "int g(struct n *p) { return p->v + own; }");
    assert_ptr_equal(function_named("f")->type, function_named("g")->type);
    assert_false(stmt_contains_kind(function_named("f")->body, STMT_OPAQUE));
    assert_int_equal(static_named("table")->type->count, 8);
    assert_int_equal(program->statics->len, 3);
    assert_false(function_named("g")->escapes || static_named("table")->escapes);
}

static void test_what_escapes(void **state G_GNUC_UNUSED)
{
    READ("static int a, b, c, d; int opterr;"
         "__attribute__((target(\"avx2\"))) int special(void) { return a; }"
         "__attribute__((constructor)) static void early(void) { d = 1; }"
         "void f(void) { __asm__(\"nop\\nincl b(%rip)\"); c = 1; }");
    assert_null(function_named("special")->body);
    assert_true(function_named("early")->escapes);
    assert_true(static_named("a")->escapes && static_named("b")->escapes);
    assert_true(static_named("opterr")->escapes);
    assert_false(static_named("c")->escapes || static_named("d")->escapes);
}

static void test_shared_library_may_be_interposed(void **state G_GNUC_UNUSED)
{
    const char *texts[] = {
        "void f(void) {} __attribute__((visibility(\"hidden\"))) void g(void) {}", NULL
    };
    read_units(texts, NULL, (struct front_options){ .interposable = true, .all_reachable = true });
    assert_null(function_named("f")->body);
    assert_non_null(function_named("g")->body);
    struct function *holder = program->functions->pdata[2];
    assert_true(g_str_equal(holder->name, "f") && holder->body && holder->escapes);
}

static void test_unreadable_unit_is_foreign(void **state G_GNUC_UNUSED)
{
    READ("int seen, unseen;", "int f(void) { return seen +; }");
    assert_true(program->has_foreign_code && static_named("seen")->escapes);
    assert_false(static_named("unseen")->escapes);
}

static void test_static_initializers(void **state G_GNUC_UNUSED)
{
    READ("struct s { int a : 3; char t[3]; } v[2] = { [1] = { 7, \"\\n\" } };"
         "int x; int *p[4] = { [0 ... 3] = &x };");
    GArray *initial = static_named("v")->initial;
    assert_int_equal(initial->len, 2);
    struct initial_value *values = (struct initial_value *)initial->data;
    assert_true(values[0].offset_bits == 32 && values[0].width_bits == 3);
    assert_true(expr_is_int(values[0].value, -1));
    assert_true(values[1].offset_bits == 40 && expr_is_int(values[1].value, '\n'));
    assert_null(static_named("p")->initial);
    assert_ptr_equal(static_named("p")->mentions->pdata[0], expr_var(static_named("x")));
}

static void test_local_table_is_known_until_it_may_change(void **state G_GNUC_UNUSED)
{
    const struct {
        const char *use;
        bool is_known;
    } cases[] = {
        { "n = t[n][0] + (t)[0][t[1][0]]", true },
        { "t[n][0]++", false },
        { "t[0][0] = t[1][0]", false },
        { "p = t[1]", false },
        { "p = &t[1][0]", false },
        { "n = *t[0] = 2", false },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        READ(arena_printf("void f(int n, int *p) { int t[2][1] = { 1, 2 }; %s; }", cases[i].use));
        assert_int_equal(statement_of_f(0)->var->initial != NULL, cases[i].is_known);
    }
}

static void test_length_is_frozen_only_if_it_changes(void **state G_GNUC_UNUSED)
{
    READ("void f(int n, int a[][n]) { a[2][0] = 0; }");
    assert_true(stmt_mentions(statement_of_f(0), function_named("f")->parameters->pdata[0]));
    READ("void f(int n, int a[][n]) { a[2][0] = n++; }");
    assert_non_null(strstr(statement_of_f(0)->var->spelling, "sizeof a[0] / sizeof a[0][0]"));
}

static void test_deep_nesting_is_opaque(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) text = g_string_new("int f(int n) { n = n");
    for (int i = 0; i < 1000; i++)
        g_string_append(text, " * n");
    g_string_append(text, "; return n; }");
    READ(text->str);
    assert_int_equal(statement_of_f(0)->kind, STMT_OPAQUE);
    assert_int_equal(statement_of_f(1)->kind, STMT_RETURN);
}

static void test_verifier_finds_broken_trees(void **state G_GNUC_UNUSED)
{
    READ("void f(long n) { { int x; x = 1; } while (n) break; }");
    struct stmt *body = function_named("f")->body, *block = statement_of_f(0);
    struct stmt *late = stmt_clone(block_at(block, 1));
    block_append(body, late);
    assert_non_null(strstr(verify_tree(body), "`x` is used outside its scope"));
    late->target = expr_var(function_named("f")->parameters->pdata[0]);
    assert_non_null(strstr(verify_tree(body), "differ in type"));
    *late = *stmt_leave(late->loc, block);
    assert_non_null(strstr(verify_tree(body), "does not enclose it"));
    late->exit = body;
    assert_null(verify_tree(body));
    block_append(body, late);
    assert_non_null(strstr(verify_tree(body), "two parents"));
}

int main(void)
{
    types_init(sizeof(void *));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_post_increment_needs_no_temporary),
        cmocka_unit_test(test_extents_and_claims),
        cmocka_unit_test(test_opaque_statement_keeps_its_loops),
        cmocka_unit_test(test_flags_and_pragmas_make_code_opaque),
        cmocka_unit_test(test_wrapping_arithmetic_is_unsigned),
        cmocka_unit_test(test_files_share_records_and_symbols),
        cmocka_unit_test(test_what_escapes),
        cmocka_unit_test(test_shared_library_may_be_interposed),
        cmocka_unit_test(test_unreadable_unit_is_foreign),
        cmocka_unit_test(test_static_initializers),
        cmocka_unit_test(test_local_table_is_known_until_it_may_change),
        cmocka_unit_test(test_length_is_frozen_only_if_it_changes),
        cmocka_unit_test(test_deep_nesting_is_opaque),
        cmocka_unit_test(test_verifier_finds_broken_trees),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
