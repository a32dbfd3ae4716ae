// Where Python has no Graphviz, as under Pyodide, the browser lays a picture out with Graphviz built for the web.
window.tinygradLayout = (async () => {
  const address = "https://cdn.jsdelivr.net/npm/@viz-js/viz@3.31.0/dist/viz.js";
  const integrity = "sha384-1K1CIg5RxaUbqpwmMN9nDsPTCO5QMIP2wKBsI5ycbs8Nv74aLuM14Jqo+ayxLE21";
  for (const place of document.querySelectorAll("[data-tinygrad-dot]")) {
    const dot = place.dataset.tinygradDot;
    delete place.dataset.tinygradDot; // so that the next picture in a notebook leaves this one alone
    try {
      const code = await (await fetch(address, { integrity })).blob();
      window.tinygradViz ??= import(URL.createObjectURL(code)).then((module) => module.instance());
      const svg = (await window.tinygradViz).renderSVGElement(dot);
      svg.style = "max-width: 100%; height: auto";
      place.replaceChildren(svg);
    } catch (error) {
      place.textContent = `This picture is laid out by ${address}, which failed: ${error.message}`;
    }
  }
})();
