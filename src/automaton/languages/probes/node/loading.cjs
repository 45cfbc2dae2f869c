// Loads the project's files apart from node's own caches, so that they can be compiled first and
// loaded anew. Packages are left to node.
"use strict";
const fs = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const vm = require("node:vm");
const { aliased, javascript } = require("./compiling.cjs");

const SUFFIXES = [".js", ".ts", ".tsx", ".jsx", ".mjs", ".cjs"];
const WRAPPER = ["exports", "require", "module", "__filename", "__dirname"];
const isFile = (file) => fs.existsSync(file) && fs.statSync(file).isFile();

// As lenient as the bundlers and test runners are about suffixes.
function ownFile(specifier, parent) {
  let base = path.resolve(path.dirname(parent), specifier);
  if (!specifier.startsWith(".")) {
    try {
      base = createRequire(parent).resolve(specifier);
    } catch ({ code }) {
      base = (code === "MODULE_NOT_FOUND" && aliased(specifier, parent)) || "";
    }
  }
  if (!path.isAbsolute(base) || base.includes("/node_modules/")) return undefined;
  const completed = ["", "/index"].flatMap((end) => SUFFIXES.map((suffix) => base + end + suffix));
  const file = [base, base.replace(/js(x?)$/, "ts$1"), ...completed].find(isFile);
  return /\.[cm]?[jt]sx?$/.test(file) ? file : undefined;
}

function isDeclaredModule(file) {
  if (/\.[cm][jt]s$/.test(file)) return /\.m.s$/.test(file);
  for (let folder = file; folder !== (folder = path.dirname(folder));) {
    const manifest = path.join(folder, "package.json");
    if (isFile(manifest)) return JSON.parse(fs.readFileSync(manifest, "utf8")).type === "module";
  }
  return false;
}

function asNamespace(exported) {
  return exported?.__esModule ? exported : { default: exported };
}

function synthetic(namespace) {
  const all = { ...Object(namespace.default), ...namespace };
  return new vm.SyntheticModule(Object.keys(all), function () {
    for (const name of Object.keys(all)) this.setExport(name, all[name]);
  });
}

class Modules {
  #root;
  #scripts = new Map();
  #modules = new Map();
  #namespaces = new Map();

  constructor(root) {
    this.#root = root;
  }

  // What importing this file of the project gives.
  load(name, isMain = false) {
    if (!this.#namespaces.has(name)) {
      this.#namespaces.set(name, this.#namespace(path.join(this.#root, name), isMain));
    }
    return this.#namespaces.get(name);
  }

  async #namespace(file, isMain) {
    const script = this.#script(file, isMain);
    return script ? asNamespace(script.exports) : (await this.#run(this.#module(file))).namespace;
  }

  // Nothing, if it is an ES module.
  #script(file, isMain = false) {
    if (this.#scripts.has(file) || isDeclaredModule(file)) return this.#scripts.get(file);
    const [source, native] = [javascript(file, false), createRequire(file)];
    let body;
    try {
      body = vm.compileFunction(source.replace(/^#!/, "//"), WRAPPER, this.#options(file));
    } catch {
      return undefined;
    }
    const require = (specifier) => {
      const own = ownFile(specifier, file);
      const script = own && this.#script(own);
      return script ? script.exports : native(specifier);
    };
    const module = { exports: {}, filename: file, id: file, require };
    Object.assign(require, native, { main: isMain ? module : undefined });
    this.#scripts.set(file, module);
    body.call(module.exports, module.exports, require, module, file, path.dirname(file));
    return module;
  }

  #options(file) {
    const importModuleDynamically = async (name) => this.#run(await this.#imported(name, file));
    return { filename: file, identifier: file, importModuleDynamically };
  }

  #module(file) {
    if (!this.#modules.has(file)) {
      const facts = { url: pathToFileURL(file).href, filename: file, dirname: path.dirname(file) };
      const initializeImportMeta = (meta) => Object.assign(meta, facts);
      const options = { ...this.#options(file), initializeImportMeta };
      this.#modules.set(file, new vm.SourceTextModule(javascript(file, true), options));
    }
    return this.#modules.get(file);
  }

  async #imported(specifier, parent) {
    if (specifier.endsWith(".json"))
      return synthetic({ default: createRequire(parent)(specifier) });
    const own = ownFile(specifier, parent);
    if (own) {
      const script = this.#script(own);
      return script ? synthetic(asNamespace(script.exports)) : this.#module(own);
    }
    const { resolve } = await import("./resolving.mjs");
    return synthetic(await import(await resolve(specifier, pathToFileURL(parent).href)));
  }

  async #run(module) {
    if (module.status === "unlinked") {
      await module.link((specifier, parent) => this.#imported(specifier, parent.identifier));
    }
    await module.evaluate();
    return module;
  }
}

module.exports = { Modules };
