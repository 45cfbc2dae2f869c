// TypeScript and JSX to JavaScript, with what the project has. Loading a compiler takes a second,
// so what it has made is kept for the next batch.
"use strict";
const { createHash } = require("node:crypto");
const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");

function installed(name, file) {
  try {
    return Module.createRequire(file)(name);
  } catch {
    return undefined;
  }
}

function optionsFor(ts, file) {
  const settings = ts.findConfigFile(path.dirname(file), ts.sys.fileExists);
  if (!settings) return {};
  const { config } = ts.readConfigFile(settings, ts.sys.readFile);
  const host = { ...ts.sys, readDirectory: () => [] };
  return ts.parseJsonConfigFileContent(config, host, path.dirname(settings)).options;
}

function withTypeScript(ts, file, source, isModule) {
  const own = optionsFor(ts, file);
  const target = ts.ScriptTarget.ES2022 ?? ts.ScriptTarget.ESNext;
  const compilerOptions = {
    target,
    module: isModule ? ts.ModuleKind.ESNext : ts.ModuleKind.CommonJS,
    esModuleInterop: true,
    useDefineForClassFields: own.useDefineForClassFields ?? own.target >= target,
    experimentalDecorators: own.experimentalDecorators,
    jsx: own.jsx > ts.JsxEmit.Preserve ? own.jsx : ts.JsxEmit.React,
    jsxFactory: own.jsxFactory,
    jsxImportSource: own.jsxImportSource,
  };
  return ts.transpileModule(source, { fileName: file, compilerOptions }).outputText;
}

function compile(file, source, isModule) {
  const ts = installed("typescript", file);
  if (ts?.transpileModule) return withTypeScript(ts, file, source, isModule);
  const esbuild = installed("esbuild", file);
  if (esbuild) {
    const loader = file.endsWith("x") ? "tsx" : "ts";
    const format = isModule ? "esm" : "cjs";
    return esbuild.transformSync(source, { loader, format, target: "es2022" }).code;
  }
  if (!Module.stripTypeScriptTypes) throw new Error("neither typescript nor esbuild is installed");
  return Module.stripTypeScriptTypes(source, { mode: "transform" });
}

exports.javascript = (file, isModule) => {
  const source = fs.readFileSync(file, "utf8");
  if (!/\.([cm]?ts|[jt]sx)$/.test(file)) return source;
  const kept = `${__dirname}/${createHash("sha256")
    .update(file + source)
    .digest("hex")}.compiled`;
  if (!fs.existsSync(kept)) fs.writeFileSync(kept, compile(file, source, isModule));
  return fs.readFileSync(kept, "utf8");
};

// The file that `paths` or `baseUrl` in tsconfig.json make of a name, if any.
exports.aliased = (specifier, file) => {
  const ts = installed("typescript", file);
  const found = ts?.resolveModuleName?.(specifier, file, optionsFor(ts, file), ts.sys);
  return found?.resolvedModule?.resolvedFileName;
};
