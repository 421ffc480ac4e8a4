/* The printer itself, and statements as C. */
#include "compiler/ir/print_internal.h"

#include <inttypes.h>
#include <string.h>

struct printer *printer_new(const struct printer_options *options)
{
    struct printer *printer = g_new0(struct printer, 1);
    printer->options = *options;
    printer->names = g_hash_table_new(NULL, NULL);
    printer->taken = g_hash_table_new(g_str_hash, g_str_equal);
    printer->bindings = g_hash_table_new(NULL, NULL);
    printer->copies = g_hash_table_new(NULL, NULL);
    printer->labels = g_hash_table_new(NULL, NULL);
    printer->helpers = g_hash_table_new(g_str_hash, g_str_equal);
    printer->records = g_ptr_array_new();
    printer->typedefs = g_string_new(NULL);
    printer->externals = g_string_new(NULL);
    return printer;
}

void printer_free(struct printer *printer)
{
    g_hash_table_unref(printer->names);
    g_hash_table_unref(printer->taken);
    g_hash_table_unref(printer->bindings);
    g_hash_table_unref(printer->copies);
    g_hash_table_unref(printer->labels);
    g_hash_table_unref(printer->helpers);
    g_ptr_array_unref(printer->records);
    g_string_free(printer->typedefs, TRUE);
    g_string_free(printer->externals, TRUE);
    g_free(printer);
}

const char *printer_declarations(struct printer *printer)
{
    g_autoptr(GString) records = g_string_new(NULL);
    print_record_definitions(printer, records);
    return arena_printf("%s%s%s", printer->typedefs->str, records->str, printer->externals->str);
}

void printer_begin(struct printer *printer)
{
    struct print_text *open = g_new0(struct print_text, 1);
    open->text = g_string_new(NULL);
    open->outer = printer->open;
    printer->open = open;
}

const char *printer_end(struct printer *printer)
{
    g_autofree struct print_text *open = printer->open;
    g_autoptr(GString) text = open->text;
    printer->open = open->outer;
    return arena_copy(text->str, text->len + 1);
}

void printer_locate(struct printer *printer, struct srcloc loc)
{
    if (loc.file && loc.line > 0)
        printer->open->loc = loc;
}

static void print_line_directive(struct print_text *open)
{
    if (open->loc.file != open->next.file)
        g_string_append_printf(open->text, "#line %d %s\n", open->loc.line,
                               print_string_literal(open->loc.file));
    else if (open->loc.line != open->next.line)
        g_string_append_printf(open->text, "#line %d\n", open->loc.line);
    open->next = open->loc;
}

void printer_line(struct printer *printer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    struct print_text *open = printer->open;
    bool has_code = *line && !strchr("{}#", *line);
    if (printer->options.line_directives && open->loc.file && has_code)
        print_line_directive(open);
    open->next.line++;
    open->depth -= *line == '}';
    g_string_append_printf(open->text, "%*s%s\n", *line ? open->depth * 4 : 0, "", line);
    open->depth += g_str_has_suffix(line, "{");
}

static void print_label(struct printer *printer, struct stmt *exit)
{
    const char *label = g_hash_table_lookup(printer->labels, exit);
    if (label)
        printer_line(printer, "%s:;", label);
    g_hash_table_remove(printer->labels, exit);
}

static void print_leave(struct printer *printer, struct stmt *leave)
{
    struct stmt *loop = printer->open->loop;
    if (loop && (leave->exit == loop || leave->exit == loop->body)) {
        printer_line(printer, leave->exit == loop ? "break;" : "continue;");
        return;
    }
    const char *label = g_hash_table_lookup(printer->labels, leave->exit);
    if (!label) {
        label = print_unique_name(printer, "done", false);
        g_hash_table_insert(printer->labels, leave->exit, (char *)label);
    }
    printer_line(printer, "goto %s;", label);
}

static const char *declaration(struct printer *printer, struct stmt *declare)
{
    struct var *var = declare->var;
    const char *name = printer_name(printer, var);
    if (var->is_restrict && var->type->kind == TYPE_POINTER)
        name = arena_printf("__restrict %s", name);
    const char *text = declare->value
                           ? printer_declarator(printer, var->type->element,
                                                arena_printf("%s[%s]", name,
                                                             printer_expr(printer, declare->value)))
                           : printer_declarator(printer, var->type, name);
    return var->align ? arena_printf("%s __attribute__((aligned(%d)))", text, var->align) : text;
}

static bool initializes(const struct stmt *declare, const struct stmt *next)
{
    return declare->kind == STMT_DECLARE && next->kind == STMT_ASSIGN &&
           next->target->kind == EXPR_VAR && next->target->var == declare->var;
}

static bool declares(const struct stmt *block, bool variable_length)
{
    FOR_EACH(struct stmt, child, block->children)
        if (child->kind == STMT_DECLARE && (child->value || !variable_length))
            return true;
    return false;
}

static bool print_by_emitter(struct printer *printer, struct stmt *stmt)
{
    printer_locate(printer, stmt->loc);
    return printer->options.statement &&
           printer->options.statement(printer, stmt, printer->options.data);
}

static void print_children(struct printer *printer, struct stmt *block)
{
    for (guint at = 0; at < block->children->len; at++) {
        struct stmt *child = block_at(block, at);
        struct stmt *next = stmt_child(block, at + 1);
        if (!next || !initializes(child, next)) {
            printer_stmt(printer, child);
        } else if (!print_by_emitter(printer, child)) {
            printer_locate(printer, next->loc);
            const char *declared = declaration(printer, child);
            printer_line(printer, "%s = %s;", declared, printer_expr(printer, next->value));
            at++;
        }
    }
}

void printer_contents(struct printer *printer, struct stmt *stmt)
{
    if (stmt->kind != STMT_BLOCK) {
        printer_stmt(printer, stmt);
        return;
    }
    /* No jump may enter the scope of a variable-length array. */
    bool own_scope = declares(stmt, true) && stmt_jumps_to(stmt, stmt);
    if (own_scope)
        printer_line(printer, "{");
    print_children(printer, stmt);
    if (own_scope)
        printer_line(printer, "}");
    print_label(printer, stmt);
}

static void print_block(struct printer *printer, struct stmt *block)
{
    bool braces = declares(block, false);
    if (braces)
        printer_line(printer, "{");
    printer_contents(printer, block);
    if (braces)
        printer_line(printer, "}");
}

static void print_if(struct printer *printer, struct stmt *stmt)
{
    printer_line(printer, "if (%s) {", printer_expr(printer, stmt->value));
    printer_contents(printer, stmt->body);
    if (stmt->otherwise && stmt_child(stmt->otherwise, 0)) {
        printer_line(printer, "} else {");
        printer_contents(printer, stmt->otherwise);
    }
    printer_line(printer, "}");
}

static const char *for_head(struct printer *printer, struct stmt *loop)
{
    const char *counter = printer_name(printer, loop->var);
    const char *start =
        arena_printf("%s = %s", printer_declarator(printer, loop->var->type, counter),
                     print_bound(printer, loop->lower));
    const char *limit = print_bound(printer, loop->upper);
    bool is_plain = loop->upper->kind == EXPR_INT ||
                    (loop->upper->kind == EXPR_VAR && var_is_register(loop->upper->var) &&
                     !g_hash_table_lookup(printer->bindings, loop->upper->var));
    /* The C compiler may not know that the bound stays the same. */
    if (!is_plain && printer->style == PRINT_EXACT) {
        const char *end = print_unique_name(printer, arena_printf("%s_end", counter), false);
        start = arena_printf("%s, %s = %s", start, end, limit);
        limit = end;
    }
    const char *step = loop->step == 1 ? "++" : arena_printf(" += %" PRId64, loop->step);
    return arena_printf("for (%s; %s < %s; %s%s)", start, counter, limit, counter, step);
}

static void print_loop(struct printer *printer, struct stmt *loop)
{
    const char *head = loop->kind == STMT_FOR ? for_head(printer, loop)
                       : loop->tests_last
                           ? "do"
                           : arena_printf("while (%s)", printer_expr(printer, loop->value));
    if (loop->pragma)
        printer_line(printer, "#pragma clang loop %s", loop->pragma);
    printer_line(printer, "%s {", head);
    struct stmt *outer = printer->open->loop;
    printer->open->loop = loop;
    printer_contents(printer, loop->body);
    printer->open->loop = outer;
    if (loop->kind == STMT_WHILE && loop->tests_last)
        printer_line(printer, "} while (%s);", printer_expr(printer, loop->value));
    else
        printer_line(printer, "}");
}

/* Which registers carry an opaque value depends on what it really is. */
static bool passes_opaque(const struct stmt *call)
{
    FOR_EACH(struct expr, argument, call->arguments)
        if (type_holds_opaque(argument->type))
            return true;
    const struct type *callee = call->value->type;
    return type_holds_opaque((callee->kind == TYPE_POINTER ? callee->element : callee)->element);
}

static void print_action(struct printer *printer, struct expr *target, const char *action)
{
    if (target)
        printer_line(printer, "%s = %s;", printer_lvalue(printer, target), action);
    else
        printer_line(printer, "%s;", action);
}

static const char *argument_list(struct printer *printer, const struct stmt *stmt)
{
    if (!stmt->arguments)
        return "";
    return print_arguments(printer, stmt->arguments->len, (struct expr **)stmt->arguments->pdata);
}

static void print_call(struct printer *printer, struct stmt *call)
{
    if (printer->style == PRINT_EXACT && passes_opaque(call))
        printer_line(printer, "#error a value of an unknown type is passed here");
    const char *callee = print_callee(printer, call->value);
    print_action(printer, call->target,
                 arena_printf("%s(%s)", callee, argument_list(printer, call)));
}

static const char *parallel_head(struct printer *printer, struct stmt *stmt)
{
    static const char *const schedules[] = { "static", "guided", "dynamic", "tasks" };
    const char *begin = printer_name(printer, stmt->var);
    const char *end = printer_name(printer, stmt->end);
    const char *lower = printer_expr(printer, stmt->lower);
    const char *upper = printer_expr(printer, stmt->upper);
    return arena_printf("parallel (%s, %s in %s .. %s; %s, grain %s)", begin, end, lower, upper,
                        schedules[stmt->schedule], printer_expr(printer, stmt->grain));
}

/* These are not C. They show in dumps, and would stop a compiler. */
static void print_pseudocode(struct printer *printer, struct stmt *stmt)
{
    if (stmt->kind == STMT_OPAQUE)
        printer_line(printer, "opaque (%s) {", argument_list(printer, stmt));
    else if (stmt->kind == STMT_PARALLEL)
        printer_line(printer, "%s {", parallel_head(printer, stmt));
    else
        printer_line(printer, stmt->any_order ? "one at a time {" : "in order {");
    FOR_EACH_STMT(child, stmt)
        printer_contents(printer, child);
    printer_line(printer, "}");
}

void printer_stmt(struct printer *printer, struct stmt *stmt)
{
    if (print_by_emitter(printer, stmt))
        return;
    switch (stmt->kind) {
    case STMT_BLOCK:
        print_block(printer, stmt);
        break;
    case STMT_DECLARE:
        printer_line(printer, "%s;", declaration(printer, stmt));
        break;
    case STMT_ASSIGN:
    case STMT_EVALUATE:
        print_action(printer, stmt->target, printer_expr(printer, stmt->value));
        break;
    case STMT_CALL:
        print_call(printer, stmt);
        break;
    case STMT_IF:
        print_if(printer, stmt);
        break;
    case STMT_WHILE:
    case STMT_FOR:
        print_loop(printer, stmt);
        break;
    case STMT_LEAVE:
        print_leave(printer, stmt);
        break;
    case STMT_RETURN:
        printer_line(printer, "return%s%s;", stmt->value ? " " : "",
                     stmt->value ? printer_expr(printer, stmt->value) : "");
        break;
    case STMT_OPAQUE:
    case STMT_PARALLEL:
    case STMT_ORDERED:
        print_pseudocode(printer, stmt);
        break;
    }
    print_label(printer, stmt);
}

const char *expr_text(struct expr *expr)
{
    struct printer *printer = printer_new(&(struct printer_options){ 0 });
    printer->style = PRINT_BRIEF;
    const char *text = printer_expr(printer, expr);
    printer_free(printer);
    return text;
}

void stmt_dump(FILE *stream, struct stmt *stmt)
{
    struct printer *printer = printer_new(&(struct printer_options){ 0 });
    printer->style = PRINT_DUMP;
    printer_begin(printer);
    printer_contents(printer, stmt);
    fputs(printer_end(printer), stream);
    printer_free(printer);
}
