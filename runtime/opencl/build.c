/* Building, compiling and linking programs. */
#include "runtime/opencl/program.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void(CL_CALLBACK *program_notifier)(cl_program, void *);

/* The compiler's output becomes the program's only blob. */
static cl_int compile(cl_program program, cl_program_binary_type type,
                      const struct compiler_input *inputs, size_t count)
{
    struct blob output;
    cl_int error = compiler_run(type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE ? "image" : "bitcode",
                                inputs, count, program->options, &output, &program->log);
    program_drop_blobs(program);
    if (!error && !(error = program_add_blob(program, output.bytes, output.size_bytes)))
        program->type = type;
    free(output.bytes);
    /* A job's owner sees the program's output, and a program need not print its log. */
    if (error && program->log && host->fail)
        fputs(program->log, stderr);
    return error;
}

static struct compiler_input source_input(cl_program program, const char *name, bool is_header)
{
    return (struct compiler_input){ name, { program->source, strlen(program->source) }, is_header };
}

static cl_int link_blobs(cl_program program)
{
    struct named_input {
        char name[24];
    } *names = calloc(program->blob_count, sizeof *names);
    struct compiler_input *inputs = calloc(program->blob_count, sizeof *inputs);
    for (size_t i = 0; names && inputs && i < program->blob_count; i++) {
        snprintf(names[i].name, sizeof names->name, "%zu.bc", i);
        inputs[i] = (struct compiler_input){ names[i].name, program->blobs[i], false };
    }
    cl_int error = names && inputs ? compile(program, CL_PROGRAM_BINARY_TYPE_EXECUTABLE, inputs,
                                             program->blob_count)
                                   : CL_OUT_OF_HOST_MEMORY;
    free(names);
    free(inputs);
    return error;
}

static cl_int build(cl_program program, bool options_change_meaning)
{
    const struct kernel_image *image =
        program->source && !options_change_meaning ? builtin_image_of(program->source) : NULL;
    cl_int error = CL_SUCCESS;
    if (image) {
        program_drop_blobs(program);
        program->type = CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
    } else if (program->source) {
        struct compiler_input input = source_input(program, "source.cl", false);
        error = compile(program, CL_PROGRAM_BINARY_TYPE_EXECUTABLE, &input, 1);
    } else if (program->type != CL_PROGRAM_BINARY_TYPE_EXECUTABLE) {
        error = program->blob_count ? link_blobs(program) : CL_INVALID_BINARY;
    }
    if (!error && !image && (program->library = compiler_load(program->blobs[0])))
        image = dlsym(program->library, IMAGE_SYMBOL);
    if (!error && !program_add_executable(program, image)) {
        program_unload(program);
        error = CL_BUILD_PROGRAM_FAILURE;
        free(program->log);
        program->log = strdup(image ? "the fabric has no bitstream or no memory for these kernels\n"
                                    : "the kernels cannot be loaded\n");
    }
    return error;
}

static cl_int begin_build(cl_program program, cl_uint count, const cl_device_id *devices,
                          const char *options, bool has_stray_data)
{
    if (!object_is(program, OBJECT_PROGRAM))
        return CL_INVALID_PROGRAM;
    cl_int error = has_stray_data ? CL_INVALID_VALUE : device_check_list(count, devices);
    if (error || program->kernel_objects || program->built_in_names)
        return error ? error : CL_INVALID_OPERATION;
    program_unload(program);
    free(program->options);
    free(program->log);
    program->log = NULL;
    return (program->options = strdup(options ? options : "")) ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
}

static void call_notifier(const struct callback *callback)
{
    ((program_notifier)callback->function)(callback->object, callback->user_data);
}

static cl_int end_build(cl_program program, cl_int error, cl_int failure, program_notifier notify,
                        void *user_data)
{
    program->status = error ? CL_BUILD_ERROR : CL_BUILD_SUCCESS;
    struct callback *callback =
        notify ? callback_new(call_notifier, (void (*)(void))notify, program, user_data, "") : NULL;
    if (callback) {
        callback->holds_object = object_hold(program);
        callback_defer(callback);
    }
    return error == CL_BUILD_PROGRAM_FAILURE ? failure : error;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                      const char *options, program_notifier notify, void *user_data)
{
    LOCKED;
    bool change_meaning;
    cl_int error = begin_build(program, count, devices, options, user_data && !notify);
    if (error)
        return error;
    error = compiler_check_options(options, &change_meaning) ? build(program, change_meaning)
                                                             : CL_INVALID_BUILD_OPTIONS;
    return end_build(program, error, CL_BUILD_PROGRAM_FAILURE, notify, user_data);
}

static cl_int compile_with_headers(cl_program program, cl_uint count, const cl_program *headers,
                                   const char **names)
{
    struct compiler_input *inputs = calloc((size_t)count + 1, sizeof *inputs);
    cl_int error = inputs ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
    /* The first of a name must win, so it is written last. */
    for (cl_uint i = 0; !error && i < count; i++) {
        if (object_is(headers[i], OBJECT_PROGRAM) && headers[i]->source && names[i])
            inputs[count - 1 - i] = source_input(headers[i], names[i], true);
        else
            error = CL_INVALID_PROGRAM;
    }
    if (!error) {
        inputs[count] = source_input(program, "source.cl", false);
        error = compile(program, CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, inputs, (size_t)count + 1);
    }
    free(inputs);
    return error;
}

cl_int clCompileProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                        const char *options, cl_uint header_count, const cl_program *headers,
                        const char **header_names, program_notifier notify, void *user_data)
{
    LOCKED;
    if (object_is(program, OBJECT_PROGRAM) && !program->source)
        return CL_INVALID_OPERATION;
    cl_int error = begin_build(program, count, devices, options,
                               (user_data && !notify) || !header_count != !headers ||
                                   !header_count != !header_names);
    if (error)
        return error;
    error = compiler_check_options(options, &(bool){ false })
                ? compile_with_headers(program, header_count, headers, header_names)
                : CL_INVALID_COMPILER_OPTIONS;
    return end_build(program, error, CL_COMPILE_PROGRAM_FAILURE, notify, user_data);
}

static cl_int gather(cl_program program, cl_uint count, const cl_program *parts)
{
    cl_int error = count && parts ? CL_SUCCESS : CL_INVALID_VALUE;
    for (cl_uint i = 0; !error && i < count; i++) {
        if (!object_is(parts[i], OBJECT_PROGRAM))
            return CL_INVALID_PROGRAM;
        if (parts[i]->type != CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT &&
            parts[i]->type != CL_PROGRAM_BINARY_TYPE_LIBRARY)
            return CL_INVALID_OPERATION;
        for (size_t blob = 0; !error && blob < parts[i]->blob_count; blob++)
            error = program_add_blob(program, parts[i]->blobs[blob].bytes,
                                     parts[i]->blobs[blob].size_bytes);
    }
    program->type = CL_PROGRAM_BINARY_TYPE_LIBRARY;
    return error;
}

/* A link that fails still gives a program, which has the log. */
cl_program clLinkProgram(cl_context context, cl_uint count, const cl_device_id *devices,
                         const char *options, cl_uint part_count, const cl_program *parts,
                         program_notifier notify, void *user_data, cl_int *error_to)
{
    LOCKED;
    if (!object_is(context, OBJECT_CONTEXT) || !fabric->is_simulated)
        return made(
            NULL, object_is(context, OBJECT_CONTEXT) ? CL_LINKER_NOT_AVAILABLE : CL_INVALID_CONTEXT,
            error_to);
    if (!compiler_check_options(options, &(bool){ false }))
        return made(NULL, CL_INVALID_LINKER_OPTIONS, error_to);
    cl_program program = program_new(context);
    cl_int error = program ? begin_build(program, count, devices, options, user_data && !notify)
                           : CL_OUT_OF_HOST_MEMORY;
    if (error || (error = gather(program, part_count, parts)))
        return made(program, error, error_to);
    error = compiler_has_option(options, "-create-library") ? CL_SUCCESS : build(program, false);
    error = end_build(program, error, CL_LINK_PROGRAM_FAILURE, notify, user_data);
    if (error_to)
        *error_to = error;
    return program;
}

cl_int clUnloadPlatformCompiler(cl_platform_id platform)
{
    return platform == &the_platform ? CL_SUCCESS : CL_INVALID_PLATFORM;
}

cl_int clUnloadCompiler(void)
{
    return CL_SUCCESS;
}
