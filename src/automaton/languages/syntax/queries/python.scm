[(module) (block)] @block
[(list) (set) (dictionary)] @table
(for_statement right: (tuple) @table)
(decorator (call (argument_list (tuple) @table .)))
[(import_statement) (import_from_statement)] @import
(function_definition name: (_) @binds body: (_) @apart)
(class_definition name: (_) @binds body: (_) @apart)
(lambda body: (_) @apart)
(assignment left: (_) @binds)
(pattern_list (_) @binds)
(delete_statement (_) @binds)
(import_from_statement name: (dotted_name) @binds)
(aliased_import alias: (_) @binds)
[(return_statement) (break_statement) (continue_statement) (yield) (wildcard_import)] @jump
